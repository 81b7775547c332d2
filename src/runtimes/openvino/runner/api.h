#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace opline::openvino {

// OpenVINO's C interface. A call returns 0 if it succeeded.
struct CApi {
  using Handle = void*;
  struct Extents {
    std::int64_t rank;
    const std::int64_t* values;
  };

  static Result<CApi> Open(const std::string& library);
  // With the last call's message.
  Status Check(int status) const;

  std::string version;
  const char* (*last_error)();
  int (*create_core)(Handle* core);
  int (*add_extension)(Handle core, const char* path);
  int (*compile_file)(Handle core, const char* path, const char* device, std::size_t words,
                      Handle* compiled, ...);
  int (*property)(Handle compiled, const char* key, char** value);
  int (*count_inputs)(Handle compiled, std::size_t* count);
  int (*count_outputs)(Handle compiled, std::size_t* count);
  int (*create_request)(Handle compiled, Handle* request);
  int (*input_named)(Handle request, const char* name, Handle* tensor);
  int (*input_at)(Handle request, std::size_t position, Handle* tensor);
  int (*output_at)(Handle request, std::size_t position, Handle* tensor);
  int (*infer)(Handle request);
  int (*set_shape)(Handle tensor, Extents shape);
  int (*shape)(Handle tensor, Extents* shape);
  int (*count_bytes)(Handle tensor, std::size_t* count);
  int (*data)(Handle tensor, void** data);
};

}  // namespace opline::openvino
