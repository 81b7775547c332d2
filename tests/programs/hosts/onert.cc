// onert MODEL RUNS [async | buffer | batch=N | timed]
// Runs a model through ONE's C API, and prints a checksum of its last output.
#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include "checksum.h"
#include "timed.h"

// The wheels have no headers.
struct nnfw_session;
struct TensorInfo {
  int type;
  int rank;
  std::array<int, 6> extents;
};
extern "C" {
int nnfw_create_session(nnfw_session** session);
int nnfw_close_session(nnfw_session* session);
int nnfw_load_model_from_file(nnfw_session* session, const char* path);
int nnfw_prepare(nnfw_session* session);
int nnfw_input_tensorinfo(nnfw_session* session, unsigned index, TensorInfo* info);
int nnfw_set_input_tensorinfo(nnfw_session* session, unsigned index, const TensorInfo* info);
int nnfw_output_tensorinfo(nnfw_session* session, unsigned index, TensorInfo* info);
int nnfw_set_input(nnfw_session* session, unsigned index, int type, void* data, std::size_t size);
int nnfw_set_output(nnfw_session* session, unsigned index, int type, void* data, std::size_t size);
int nnfw_run(nnfw_session* session);
int nnfw_run_async(nnfw_session* session);
int nnfw_await(nnfw_session* session);
}
int nnfw_load_circle_from_buffer(nnfw_session* session, unsigned char* bytes, std::size_t size);

namespace {

void Check(int status) {
  if (status != 0) std::exit(status);
}

std::size_t BytesOf(const TensorInfo& info) {
  std::size_t bytes = sizeof(float);
  for (int axis = 0; axis < info.rank; ++axis) bytes *= info.extents[axis];
  return bytes;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 3 ? argv[3] : "";
  nnfw_session* session = nullptr;
  Check(nnfw_create_session(&session));
  Bytes model;
  if (mode == "buffer") {
    std::ifstream file(argv[1], std::ios::binary);
    model.assign(std::istreambuf_iterator(file), {});
    Check(nnfw_load_circle_from_buffer(session, model.data(), model.size()));
  } else {
    Check(nnfw_load_model_from_file(session, argv[1]));
  }
  TensorInfo in{}, out{};
  Check(nnfw_input_tensorinfo(session, 0, &in));
  if (mode.starts_with("batch=")) {
    in.extents[0] = std::stoi(mode.substr(mode.find('=') + 1));
    Check(nnfw_set_input_tensorinfo(session, 0, &in));
  }
  Check(nnfw_prepare(session));
  Check(nnfw_output_tensorinfo(session, 0, &out));
  Bytes input = SomeBytes(BytesOf(in)), output(BytesOf(out));
  Check(nnfw_set_input(session, 0, in.type, input.data(), input.size()));
  Check(nnfw_set_output(session, 0, out.type, output.data(), output.size()));
  if (mode == "timed") TimeOnRequest([&] { Check(nnfw_run(session)); });
  for (int run = 0; run < std::stoi(argv[2]); ++run) {
    Check(mode == "async" ? nnfw_run_async(session) : nnfw_run(session));
    if (mode == "async") Check(nnfw_await(session));
  }
  PrintChecksum(output);
  Check(nnfw_close_session(session));
}
