"""FPGA boards: the serial bridge, the board top and the bitstream builds."""
