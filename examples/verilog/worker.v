// A node's core. In each round it puts its vector in, starts, and takes the sum of all vectors out.
// A real core would be a state machine; this one is written as a process, to be read.
module worker #(parameter NODE = 0, NODES = 4, ROUNDS = 3) (
    input clk, rst,
    output reg start, input done,
    output reg en, we, output reg [31:0] addr, wdata, input [31:0] rdata,
    output reg finished
);
  `include "total.vh"
  reg [127:0] inputs [0:TOTAL_INPUTS_ROWS - 1], outputs [0:TOTAL_OUTPUTS_ROWS - 1];
  initial $readmemh("total_inputs.hex", inputs);
  initial $readmemh("total_outputs.hex", outputs);

  reg [31:0] mine [0:TOTAL_INPUT_WORDS - 1], total [0:TOTAL_RESULT_WORDS - 1];
  reg [31:0] node, offset, address, words;
  integer round, row, k;

  initial begin
    {start, en, we, finished} = 0;
    for (round = 1; round <= ROUNDS; round = round + 1) begin
      for (k = 0; k < TOTAL_INPUT_WORDS; k = k + 1) mine[k] = (NODE + 1) * (10 * round + k);
      @(negedge clk) while (rst || !done) @(negedge clk);

      for (row = 0; row < TOTAL_INPUTS_ROWS; row = row + 1) begin
        {node, offset, address, words} = inputs[row];
        for (k = 0; node == NODE && k < words; k = k + 1) begin
          {en, we, addr, wdata} = {2'b11, address + k, mine[offset + k]};
          @(negedge clk) {en, we} = 0;
        end
      end

      start = 1;
      @(negedge clk) start = 0;
      while (!done) @(negedge clk);

      for (row = 0; row < TOTAL_OUTPUTS_ROWS; row = row + 1) begin
        {node, offset, address, words} = outputs[row];
        for (k = 0; node == NODE && k < words; k = k + 1) begin
          {en, addr} = {1'b1, address + k};
          @(negedge clk) {en, total[offset + k]} = {1'b0, rdata};
        end
      end

      for (k = 0; k < TOTAL_RESULT_WORDS; k = k + 1)
        if (total[k] !== NODES * (NODES + 1) / 2 * (10 * round + k))
          $fatal(1, "node %0d: word %0d of round %0d is %0d", NODE, k, round, total[k]);
    end
    finished = 1;
  end
endmodule
