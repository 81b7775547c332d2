/* Reports every allocation in the process, the SDK's own included. */
#include <opline/opline.h>

void* __libc_malloc(size_t size);

void* malloc(size_t size) {
  void* block = __libc_malloc(size);
  opline_allocated(block, size, 0);
  return block;
}

int main(void) {
  void* volatile block = malloc(1 << 24);
  opline_flush();
  return block == NULL;
}
