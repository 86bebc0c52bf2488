// Drives a netlist's UART pins. Each "0" or "1" on standard input is `rx` for one cycle, and is
// answered with `tx`. The other ports are those of the iCEBreaker.
module pins;
  reg clock, rx, released;
  wire tx, session, waiting;
  wire clock_pin = clock, rx_pin = rx, button = released;
  integer level;

  wormcast board(
    .clk12_0__io(clock_pin), .button_0__io(button), .led_0__io(session), .led_1__io(waiting),
    .uart_0__rx__io(rx_pin), .uart_0__tx__io(tx)
  );

  initial begin
    // The model of an input pad is unknown until its pin changes.
    #1000 {clock, rx, released} = 3'b011;
    for (level = $fgetc(32'h8000_0000); level >= 0; level = $fgetc(32'h8000_0000))
      if (level == "\n") begin
        $display(" %b", session);
        $fflush;
      end else begin
        rx = level[0];
        #41667 clock = 1;
        #41667 clock = 0;
        $write("%b", tx);
      end
    $finish;
  end
endmodule
