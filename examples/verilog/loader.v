// Plays an image's writes into cfg_axil after reset, so the design needs no processor.
module loader #(parameter FILE = "", ROWS = 1) (
    input clk, rst,
    output [31:0] awaddr, wdata, output reg awvalid, wvalid, input awready, wready,
    input bvalid, input [1:0] bresp, output bready,
    output reg refused
);
  reg [63:0] writes [0:ROWS - 1];
  initial $readmemh(FILE, writes);

  reg [31:0] row;
  reg waiting;
  assign {awaddr, wdata} = writes[row];
  assign bready = 1;

  always @(posedge clk)
    if (rst) {row, waiting, awvalid, wvalid, refused} <= 0;
    else begin
      if (!waiting && !refused && row < ROWS) {waiting, awvalid, wvalid} <= 3'b111;
      if (awvalid && awready) awvalid <= 0;
      if (wvalid && wready) wvalid <= 0;
      if (bvalid) {row, waiting, refused} <= {row + 32'd1, 1'b0, bresp != 0};
    end
endmodule
