#!/bin/sh
# Usage: run.sh [three_calls | every_call | NAME] [4 | 16]
# Export the network for a program's calls, compile the program, and run it on so many cores.
# A program of your own is NAME.c and NAME.toml, in the current folder.
# It needs Icarus Verilog, riscv64-unknown-elf-gcc and pythondata-cpu-picorv32. All goes into build/.
# A long program, such as three_calls, is far quicker with SIMULATOR=verilator (5.036 or later).
set -eu
here=$(cd "$(dirname "$0")" && pwd)
program=${1:-three_calls} cores=${2:-4}
if [ -f "$program.c" ]; then source=$PWD/$program; else source=$here/$program; fi
case $cores in
  4) mesh=mesh:2x2 ;;
  16) mesh=mesh:4x4 ;;
  *) echo "soc.sv has 4 or 16 cores, not $cores" >&2; exit 2 ;;
esac
picorv32=$(python -c 'import pythondata_cpu_picorv32 as p; print(p.data_file("picorv32.v"))')
mkdir -p "build/${program}_$cores"
cd "build/${program}_$cores"

sed "s/mesh:2x2/$mesh/" "$source.toml" > calls.toml
wormcast verilog calls.toml --name noc -o . > export.log

riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32 -O2 -Wall -Wextra -Werror -ffreestanding \
  -nostdlib -Wl,--no-warn-rwx-segments -T "$here/firmware.ld" -I. -I"$here" -DCORES="$cores" \
  -o firmware.elf "$source.c" -lgcc
riscv64-unknown-elf-objcopy -O verilog --verilog-data-width 4 firmware.elf firmware.hex

set -- -DCORES="$cores" -DCORES_"$cores" "$here/soc.sv" "$here/memory.sv" noc.v "$picorv32"
case ${SIMULATOR:-icarus} in
  icarus)
    iverilog -g2012 -s soc -o soc "$@"
    vvp -n soc ;;
  verilator)
    verilator --binary --quiet --top-module soc --timescale 1ns/1ps -Wno-lint -Wno-MULTIDRIVEN \
      -MAKEFLAGS OPT_FAST=-O1 -MAKEFLAGS OPT_GLOBAL=-O0 "$@" > verilator.log
    obj_dir/Vsoc +verilator+quiet ;;
  *) echo "SIMULATOR is icarus or verilator, not $SIMULATOR" >&2; exit 2 ;;
esac
