// CORES PicoRV32 cores round the network `noc`. Each sees the addresses that system.h names.

// Joins a node's ports. A signal that this system does not need is left out.
`define AXIL(i, signal) .s``i``_axil_``signal(node[i].axil_``signal)
`define DMA(i, signal) .dma``i``_axi_``signal(node[i].dma_``signal)
`define NODE(i) \
  `AXIL(i, awvalid), `AXIL(i, awready), `AXIL(i, awaddr), `AXIL(i, wvalid), `AXIL(i, wready), \
  `AXIL(i, wdata), `AXIL(i, wstrb), `AXIL(i, bvalid), `AXIL(i, bready), `AXIL(i, arvalid), \
  `AXIL(i, arready), `AXIL(i, araddr), `AXIL(i, rvalid), `AXIL(i, rready), `AXIL(i, rdata), \
  `DMA(i, awvalid), `DMA(i, awready), `DMA(i, awaddr), `DMA(i, wvalid), `DMA(i, wready), \
  `DMA(i, wdata), `DMA(i, wstrb), `DMA(i, wlast), `DMA(i, bvalid), `DMA(i, bresp), \
  `DMA(i, arvalid), `DMA(i, arready), `DMA(i, araddr), `DMA(i, arlen), `DMA(i, rvalid), \
  `DMA(i, rdata), `DMA(i, rresp), `DMA(i, rlast), .irq``i(node[i].irq)

module soc;
  reg clk = 0, rst = 1, over = 0;
  initial while (!over) #5 clk = !clk;
  initial #100 rst = 0;
  always @(posedge clk) if ($time > 500_000_000) $fatal(1, "the program did not end");

  // For the software that calls are compared with. It is ideal: each core has a port of its own.
  reg [31:0] shared[0:131071];
  initial foreach (shared[n]) shared[n] = 0;

  for (genvar i = 0; i < `CORES; i++) begin : node
    localparam [3:0] MEMORY = 0, PORT = 1, SHARED = 2, CONSOLE = 3;
    wire valid, port_ready, irq, trap;
    wire [31:0] addr, wdata, port_rdata;
    wire [3:0] wstrb;
    wire [3:0] region = addr[31:28];
    reg ready;
    reg [31:0] other_rdata;
    wire asks = valid && !ready && region != PORT;

    wire axil_awvalid, axil_awready, axil_wvalid, axil_wready, axil_bvalid, axil_bready;
    wire axil_arvalid, axil_arready, axil_rvalid, axil_rready;
    wire [31:0] awaddr, araddr, axil_wdata, axil_rdata;
    wire [11:0] axil_awaddr = awaddr[11:0], axil_araddr = araddr[11:0];
    wire dma_awvalid, dma_awready, dma_wvalid, dma_wready, dma_wlast, dma_bvalid;
    wire dma_arvalid, dma_arready, dma_rvalid, dma_rlast;
    wire [31:0] dma_awaddr, dma_wdata, dma_araddr, dma_rdata;
    wire [7:0] dma_arlen;
    wire [3:0] axil_wstrb, dma_wstrb;
    wire [1:0] dma_bresp, dma_rresp;

    picorv32 #(
      .BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1), .ENABLE_IRQ(1), .LATCHED_IRQ(0),
      .STACKADDR('h10000)
    ) core (
      .clk, .resetn(!rst), .trap, .irq(32'(irq) << 3),
      .mem_valid(valid), .mem_addr(addr), .mem_wdata(wdata), .mem_wstrb(wstrb),
      .mem_ready(ready || port_ready),
      .mem_rdata(region == MEMORY ? dma_rdata : region == PORT ? port_rdata : other_rdata)
    );

    picorv32_axi_adapter port (
      .clk, .resetn(!rst), .mem_valid(valid && region == PORT), .mem_ready(port_ready),
      .mem_addr(addr), .mem_wdata(wdata), .mem_wstrb(wstrb), .mem_rdata(port_rdata),
      .mem_axi_awvalid(axil_awvalid), .mem_axi_awready(axil_awready), .mem_axi_awaddr(awaddr),
      .mem_axi_wvalid(axil_wvalid), .mem_axi_wready(axil_wready), .mem_axi_wdata(axil_wdata),
      .mem_axi_wstrb(axil_wstrb), .mem_axi_bvalid(axil_bvalid), .mem_axi_bready(axil_bready),
      .mem_axi_arvalid(axil_arvalid), .mem_axi_arready(axil_arready), .mem_axi_araddr(araddr),
      .mem_axi_rvalid(axil_rvalid), .mem_axi_rready(axil_rready), .mem_axi_rdata(axil_rdata)
    );

    memory memory (
      .clk, .rst, .valid(asks && region == MEMORY), .addr, .wdata, .wstrb, .rdata(dma_rdata),
      .arvalid(dma_arvalid), .arready(dma_arready), .araddr(dma_araddr), .arlen(dma_arlen),
      .rvalid(dma_rvalid), .rlast(dma_rlast), .rresp(dma_rresp),
      .awvalid(dma_awvalid), .awready(dma_awready), .awaddr(dma_awaddr),
      .wvalid(dma_wvalid), .wready(dma_wready), .dma_wdata, .dma_wstrb, .wlast(dma_wlast),
      .bvalid(dma_bvalid), .bresp(dma_bresp)
    );

    always @(posedge clk) begin
      ready <= asks && !rst;
      other_rdata <= region == SHARED ? shared[addr[18:2]] : i;
      if (asks && wstrb != 0 && !rst) begin
        if (region == SHARED) shared[addr[18:2]] <= wdata;
        if (region == CONSOLE && !addr[2]) $write("%c", wdata[7:0]);
        if (region == CONSOLE && addr[2] && wdata == 0) over <= 1;
        if (region == CONSOLE && addr[2] && wdata != 0)
          $fatal(1, "core %0d: the check in line %0d failed", i, wdata);
      end
      if (trap && !rst) $fatal(1, "core %0d has trapped", i);
    end
  end

  noc noc (
    .clk, .rst, `NODE(0), `NODE(1), `NODE(2), `NODE(3)
`ifdef CORES_16
    , `NODE(4), `NODE(5), `NODE(6), `NODE(7), `NODE(8), `NODE(9), `NODE(10), `NODE(11),
    `NODE(12), `NODE(13), `NODE(14), `NODE(15)
`endif
  );
endmodule
