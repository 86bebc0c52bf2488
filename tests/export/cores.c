// What a user's cores run. Port `node` is that node's, and the last is cfg_axil.
#include <stdint.h>

static uint32_t (*bus_read)(uint32_t, uint32_t);
static void (*bus_write)(uint32_t, uint32_t, uint32_t);
#define NOC_READ bus_read
#define NOC_WRITE bus_write

#include "total.h"

void attach(uint32_t (*read)(uint32_t, uint32_t), void (*write)(uint32_t, uint32_t, uint32_t)) {
  bus_read = read;
  bus_write = write;
}

int load(void) { return noc_load(NOC_NODES, &total_image); }

void total(uint32_t node, const uint32_t *input, uint32_t *result) {
  noc_wait(node, &total_image);
  noc_put(node, node, &total_image, input);
  noc_start(node);
  noc_wait(node, &total_image);
  noc_get(node, node, &total_image, result);
}
