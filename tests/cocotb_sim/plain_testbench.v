// No cocotb: each node of a four-node network sends a packet to each, while the receivers stall.
module node #(parameter [1:0] ME = 0) (
    input clk, rst,
    output [31:0] s_data, output s_valid, s_last, output [1:0] s_dest, input s_ready,
    input [31:0] m_data, input m_valid, m_last, input [1:0] m_id, output reg m_ready,
    output done
);
  // A word is its sender, its destination and its place among the packet's eight.
  reg [5:0] sent, received;
  reg [3:0] heard;
  reg [1:0] sender;
  assign s_dest = sent[4:3];
  assign s_data = {ME, sent[4:0]};
  assign s_last = &sent[2:0];
  assign s_valid = !rst && !sent[5];
  assign done = received == 32 && &heard;

  always @(posedge clk) begin
    m_ready <= $random;
    if (rst) {sent, received, heard} <= 0;
    else begin
      if (^{s_ready, m_valid} === 1'bx) $fatal(1, "node %0d: an unknown handshake", ME);
      if (s_valid && s_ready) sent <= sent + 1;
      if (m_valid && m_ready) begin
        if (received[2:0] == 0) sender = m_id;
        if ({m_data, m_last, m_id} !== {25'b0, sender, ME, received[2:0], &received[2:0], sender})
          $fatal(1, "node %0d: wrong word %h from %0d", ME, m_data, m_id);
        received <= received + 1;
        heard[sender] <= 1;
      end
    end
  end
endmodule

`define NODE(n) \
  wire [31:0] s``n``_axis_tdata, m``n``_axis_tdata; \
  wire [1:0] s``n``_axis_tdest, m``n``_axis_tid; \
  wire s``n``_axis_tvalid, s``n``_axis_tready, s``n``_axis_tlast; \
  wire m``n``_axis_tvalid, m``n``_axis_tready, m``n``_axis_tlast; \
  node #(n) user``n (clk, rst, \
    s``n``_axis_tdata, s``n``_axis_tvalid, s``n``_axis_tlast, s``n``_axis_tdest, s``n``_axis_tready, \
    m``n``_axis_tdata, m``n``_axis_tvalid, m``n``_axis_tlast, m``n``_axis_tid, m``n``_axis_tready, \
    done[n]);

module plain_testbench;
  reg clk = 0, rst = 1;
  wire [3:0] done;
  `NODE(0)
  `NODE(1)
  `NODE(2)
  `NODE(3)
  wormcast_noc noc (.*);

  always #5 clk = !clk;
  initial begin
    @(posedge clk) rst <= 0;
    repeat (400) @(posedge clk);
    if (done !== 4'hf) $fatal(1, "not every packet arrived: %b", done);
    $display("16 packets arrived");
    $finish;
  end
endmodule
