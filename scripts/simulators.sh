#!/bin/sh
# Usage: simulators.sh DIR
#
# Makes sure that Icarus and Verilator are on PATH or in DIR/bin, and is quiet if they are.
# The oldest versions are those that cocotb supports.
set -eu

[ $# -eq 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
case $1 in /*) prefix=$1 ;; *) prefix=$PWD/$1 ;; esac
PATH=$prefix/bin:$PATH

have() { command -v "$1" >/dev/null; }
say() { echo "simulators.sh: $*" >&2; }

# at_least VERSION COMMAND...: whether the first number that the command prints is high enough.
at_least() {
    oldest=$1
    shift
    "$@" 2>&1 | awk -v oldest="$oldest" '
        !seen && match($0, /[0-9]+\.[0-9]+/) { seen = 1; ok = substr($0, RSTART, RLENGTH) + 0 >= oldest }
        END { exit !ok }'
}
icarus() { have iverilog && at_least 11.0 vvp -V; }
verilator_() { have verilator && have make && at_least 5.036 verilator --version; }

if icarus && verilator_; then exit 0; fi

# conda-forge's Verilator brings its own C++ compiler and make.
for tool in micromamba mamba conda; do
    have "$tool" || continue
    say "installing Icarus, Verilator and Yosys from conda-forge into $prefix"
    if [ -d "$prefix/conda-meta" ]; then action=install; else action=create; fi
    if "$tool" "$action" --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge 'iverilog>=11' 'verilator>=5.036' yosys; then
        hash -r
        if icarus && verilator_; then exit 0; fi
    fi
    say "$tool could not install them"
done

if ! icarus && have apt-get; then
    say "installing Icarus with apt"
    if [ "$(id -u)" -eq 0 ]; then root=; else root=sudo; fi
    { $root apt-get update -qq && $root apt-get install -qq -y iverilog; } ||
        say "apt could not install it"
fi

if ! icarus; then
    say "the tests need Icarus Verilog 11 or later. Install it (apt install iverilog, or"
    say "brew install icarus-verilog), or install micromamba, and try again."
    exit 1
fi
if verilator_; then exit 0; fi
say "there is no Verilator 5.036 or later. Install it, or micromamba, for the tests that need it."
[ "${CI:-}" != true ]
