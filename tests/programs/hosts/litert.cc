// Runs each signature of a model that has one float input and one float output, on libLiteRt.so.
//
// Usage: litert MODEL RUNS [buffer|descriptor] [async] [builtin] [profiler] [timed] [batch=N]...
// With batches, the input is resized to each in turn.
#include <fcntl.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <string>

#include "checksum.h"
#include "runtimes/litert/runner/api.h"
#include "timed.h"

using opline::litert::Handle;
using opline::litert::Layout;
using opline::litert::RankedType;

extern "C" {
int LiteRtCreateEnvironment(int, const void*, Handle*);
int LiteRtCreateModelFromFile(Handle, const char*, Handle*);
int LiteRtCreateModelFromBuffer(Handle, const void*, size_t, Handle*);
int LiteRtCreateModelFromFd(Handle, int, size_t, size_t, Handle*);
int LiteRtGetNumModelSignatures(Handle, size_t*);
int LiteRtGetModelSignature(Handle, size_t, Handle*);
int LiteRtGetSignatureInputTensorByIndex(Handle, size_t, Handle*);
int LiteRtGetRankedTensorType(Handle, RankedType*);
int LiteRtCreateOptions(Handle*);
int LiteRtSetOptionsHardwareAccelerators(Handle, int);
int LiteRtCreateOpaqueOptions(const char*, void*, void (*)(void*), Handle*);
int LiteRtAddOpaqueOptions(Handle, Handle);
int LiteRtCreateCompiledModel(Handle, Handle, Handle, Handle*);
int LiteRtCompiledModelResizeInputTensorNonStrict(Handle, size_t, size_t, const int*, size_t);
int LiteRtGetCompiledModelOutputTensorLayouts(Handle, size_t, size_t, Layout*, bool);
int LiteRtCreateTensorBufferFromHostMemory(const RankedType*, void*, size_t, void*, Handle*);
int LiteRtRunCompiledModel(Handle, size_t, size_t, Handle*, size_t, Handle*);
int LiteRtRunCompiledModelAsync(Handle, size_t, size_t, Handle*, size_t, Handle*, bool*);
int LiteRtCompiledModelGetProfiler(Handle, Handle*);
int LiteRtStartProfiler(Handle);
int LiteRtGetNumProfilerEvents(Handle, int*);
void LiteRtDestroyCompiledModel(Handle);
void LiteRtDestroyModel(Handle);
}

namespace {

void Check(int status) {
  if (status != 0) std::exit(status);
}

struct Buffer {
  explicit Buffer(const RankedType& type) {
    for (int axis = 0; axis < type.layout.rank; ++axis) size *= type.layout.extents[axis];
    const size_t room = size / 64 * 64 + 256;
    data = static_cast<unsigned char*>(std::aligned_alloc(64, room));
    std::memcpy(data, SomeBytes(room).data(), room);
    Check(LiteRtCreateTensorBufferFromHostMemory(&type, data, room, nullptr, &handle));
  }

  size_t size = sizeof(float);
  unsigned char* data;
  Handle handle;
};

void AddOptions(Handle options, const char* id, const char* text) {
  Handle opaque;
  Check(LiteRtCreateOpaqueOptions(id, strdup(text), std::free, &opaque));
  Check(LiteRtAddOpaqueOptions(options, opaque));
}

}  // namespace

int main(int count, char** arguments) {
  const std::set<std::string> words(arguments + 3, arguments + count);
  std::vector<int> batches;
  for (const std::string& word : words) {
    if (word.starts_with("batch=")) batches.push_back(std::stoi(word.substr(6)));
  }
  std::ifstream file(arguments[1]);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  Handle environment, model, options, compiled, profiler = nullptr;
  Check(LiteRtCreateEnvironment(0, nullptr, &environment));
  if (words.contains("buffer")) {
    Check(LiteRtCreateModelFromBuffer(environment, bytes.data(), bytes.size(), &model));
  } else if (words.contains("descriptor")) {
    Check(LiteRtCreateModelFromFd(environment, open(arguments[1], O_RDONLY), 0, bytes.size(),
                                  &model));
  } else {
    Check(LiteRtCreateModelFromFile(environment, arguments[1], &model));
  }
  Check(LiteRtCreateOptions(&options));
  Check(LiteRtSetOptionsHardwareAccelerators(options, opline::litert::kCpuAccelerator));
  if (words.contains("builtin")) {
    for (const char* id : {"cpu_options", "xnnpack"})
      AddOptions(options, id, "kernel_mode = \"builtin\"\n");
  }
  if (words.contains("profiler"))
    AddOptions(options, "runtime_options_string", "enable_profiling = true\n");
  Check(LiteRtCreateCompiledModel(environment, model, options, &compiled));
  if (words.contains("profiler")) Check(LiteRtCompiledModelGetProfiler(compiled, &profiler));

  size_t signatures;
  Check(LiteRtGetNumModelSignatures(model, &signatures));
  for (int round = 0; round < std::max(std::stoi(arguments[2]), 1); ++round) {
    for (size_t position = 0; position < signatures; ++position) {
      Handle signature, tensor;
      RankedType type;
      Check(LiteRtGetModelSignature(model, position, &signature));
      Check(LiteRtGetSignatureInputTensorByIndex(signature, 0, &tensor));
      Check(LiteRtGetRankedTensorType(tensor, &type));
      if (!batches.empty()) {
        type.layout.extents[0] = batches[round % batches.size()];
        Check(LiteRtCompiledModelResizeInputTensorNonStrict(
            compiled, position, 0, type.layout.extents.data(), type.layout.rank));
      }
      Buffer input(type);
      Check(LiteRtGetCompiledModelOutputTensorLayouts(compiled, position, 1, &type.layout, true));
      Buffer output(type);
      const auto run = [&] {
        bool is_async = true;
        if (profiler != nullptr) Check(LiteRtStartProfiler(profiler));
        Check(
            words.contains("async")
                ? LiteRtRunCompiledModelAsync(compiled, position, 1, &input.handle, 1,
                                              &output.handle, &is_async)
                : LiteRtRunCompiledModel(compiled, position, 1, &input.handle, 1, &output.handle));
      };
      if (words.contains("timed")) return TimeOnRequest(run), 0;
      run();
      PrintChecksum({output.data, output.size});
      if (int events = 0; profiler != nullptr) {
        Check(LiteRtGetNumProfilerEvents(profiler, &events));
        std::printf("%d events\n", events);
      }
    }
  }
  LiteRtDestroyCompiledModel(compiled);
  LiteRtDestroyModel(model);
}
