#!/bin/sh
# Usage: simulators.sh DIR
#
# Makes sure that Icarus, Verilator and Yosys are on PATH or in DIR/bin, and is quiet if they are.
# The oldest versions are those that cocotb and SymbiYosys support.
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
        !seen && match($0, /[0-9]+\.[0-9]+/) {
            seen = 1; split(substr($0, RSTART, RLENGTH), is, "."); split(oldest, least, ".")
            ok = is[1] + 0 > least[1] + 0 || is[1] + 0 == least[1] + 0 && is[2] + 0 >= least[2] + 0
        }
        END { exit !ok }'
}
icarus() { have iverilog && at_least 11.0 vvp -V; }
verilator_() { have verilator && have make && at_least 5.036 verilator --version; }
yosys_() { have yosys && have yosys-abc && at_least 0.69 yosys -V; }
everything() { icarus && verilator_ && yosys_; }

if everything; then exit 0; fi

# conda-forge's Verilator brings its own C++ compiler and make.
for tool in micromamba mamba conda; do
    have "$tool" || continue
    say "installing Icarus, Verilator and Yosys from conda-forge into $prefix"
    if [ -d "$prefix/conda-meta" ]; then action=install; else action=create; fi
    if "$tool" "$action" --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge 'iverilog>=11' 'verilator>=5.036' 'yosys>=0.69'; then
        hash -r
        if everything; then exit 0; fi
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
lacks() { say "there is no $1 or later. Install it, or micromamba, for the tests that need it."; }
verilator_ || lacks "Verilator 5.036"
yosys_ || lacks "Yosys 0.69"
everything || [ "${CI:-}" != true ]
