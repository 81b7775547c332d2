#include "driver/inputs/npy.h"

#include <sys/mman.h>

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  const UniqueFd file(memfd_create("npy", 0));
  if (!WriteAll(file.get(), {data, size})) std::abort();
  const Result<NpyArray> array = NpyArray::Open("/proc/self/fd/" + std::to_string(file.get()));
  if (!array) return 0;
  const auto count = static_cast<std::size_t>(ElementCount(array->shape()).value());
  for (std::size_t i = 0; i < count; ++i)
    array->holds_texts() ? void(array->TextAt(i)) : void(array->At(i));
  return 0;
}
