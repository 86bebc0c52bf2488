// Four cores that sum vectors over the network, with no processor and no host. See run.sh.
module soc;
  reg clk = 0, rst = 1;
  always #5 clk = !clk;
  initial @(posedge clk) rst <= 0;

  // The streams and the nodes' AXI4-Lite ports are idle here.
  `define NOC_SENDERS -1
  `define NOC_RECEIVERS -1
  `define NOC_PROCESSORS -1
  `include "noc_instance.vh"
  `include "total.vh"

  wire refused;
  wire [31:0] awaddr;
  assign {cfg_axil_wstrb, cfg_axil_arvalid, cfg_axil_rready} = {4'hf, 2'b00};
  assign cfg_axil_awaddr = awaddr;
  assign {cfg_axil_awprot, cfg_axil_arprot, cfg_axil_araddr} = 0;
  loader #("total_load.hex", TOTAL_LOAD_ROWS) loader (
      clk, rst, awaddr, cfg_axil_wdata, cfg_axil_awvalid, cfg_axil_wvalid,
      cfg_axil_awready, cfg_axil_wready, cfg_axil_bvalid, cfg_axil_bresp, cfg_axil_bready, refused);

  wire [3:0] finished;
  `define NODE(n) \
    wire [31:0] addr``n; \
    assign mem``n``_addr = addr``n; \
    worker #(n) worker``n (clk, rst, start``n, done``n, \
        mem``n``_en, mem``n``_we, addr``n, mem``n``_wdata, mem``n``_rdata, finished[n]);
  `NODE(0)
  `NODE(1)
  `NODE(2)
  `NODE(3)

  always @(posedge clk)
    if (!rst && refused) $fatal(1, "the image is for other hardware");
    else if ($time > 100000) $fatal(1, "the cores did not finish");
    else if (&finished) begin
      $display("every core has the right sums");
      $finish;
    end
endmodule
