#!/bin/sh
# Export a mesh that fits an allreduce, and simulate soc.v round it. All goes into build/.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
wormcast plan mesh:2x2 allreduce --flits 4 -o build/total.json
wormcast verilog mesh:2x2 --schedule build/total.json --name noc -o build
cd build
iverilog -g2012 -o soc.vvp "$here/soc.v" "$here/loader.v" "$here/worker.v" noc.v
vvp soc.vvp
