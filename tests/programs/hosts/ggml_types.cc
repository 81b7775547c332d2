// Multiplies by a weight of each type that the CPU backend can, and prints each weight's bytes.
#include <ggml-alloc.h>
#include <ggml-cpu.h>

#include <cstdio>

int main() {
  ggml_backend_t backend = ggml_backend_cpu_init();
  ggml_backend_cpu_set_n_threads(backend, 1);
  ggml_context* context = ggml_init({1 << 20, nullptr, true});
  ggml_cgraph* graph = ggml_new_graph(context);
  ggml_tensor* input = ggml_new_tensor_1d(context, GGML_TYPE_F32, 256);
  for (int code = 0; code < GGML_TYPE_COUNT; ++code) {
    const auto type = static_cast<ggml_type>(code);
    if (ggml_get_type_traits_cpu(type)->vec_dot == nullptr) continue;
    ggml_tensor* weight = ggml_new_tensor_2d(context, type, 256, 4);
    ggml_format_name(weight, "%s.weight", ggml_type_name(type));
    ggml_build_forward_expand(graph, ggml_mul_mat(context, weight, input));
    std::printf("%s %zu\n", ggml_type_name(type), ggml_nbytes(weight));
  }
  ggml_backend_buffer_clear(ggml_backend_alloc_ctx_tensors(context, backend), 0);
  return ggml_backend_graph_compute(backend, graph);
}
