// Drives the register bus of a Verilated network. Each line of input gets one line of output.
//   z 0 0 0: reset    w TILE ADDRESS DATA: write    r TILE ADDRESS EDGES: read    i 0 0 CYCLES: idle
#include <cstdio>
#include <ctime>

#include "Vnoc.h"

int main() {
    Vnoc noc;
    auto edges = [&](unsigned long long count) {
        while (count--) {
            noc.clk = 0, noc.eval();
            noc.clk = 1, noc.eval();
        }
    };
    char command;
    unsigned long long tile, address, value;
    while (scanf(" %c %llu %llu %llu", &command, &tile, &address, &value) == 4) {
        noc.bus_tile = tile, noc.bus_address = address, noc.bus_data = command == 'w' ? value : 0;
        noc.rst = command == 'z', noc.bus_write = command == 'w', noc.bus_read = command == 'r';
        edges(1);
        noc.rst = noc.bus_write = noc.bus_read = 0;
        clock_t began = clock();
        if (command == 'r' || command == 'i') edges(value - 1);
        // An idle answers with the microseconds that it took.
        printf("%llu\n", command == 'i' ? (clock() - began) * 1000000ULL / CLOCKS_PER_SEC
                                        : (unsigned long long)noc.bus_reply);
        fflush(stdout);
    }
}
