#include "runtimes/llama/hook/abi.h"

#include <string>

namespace opline::llama {

std::optional<Api> Api::From(const hook::Library& library) {
  Api api{};
  const auto find = [&]<typename Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(library.Find(("ggml_" + std::string(name)).c_str()));
    return function != nullptr;
  };
  find("graph_view", api.graph_view);
  find("version", api.version);
  find("graph_get_tensor", api.graph_get_tensor);
  find("backend_buffer_get_usage", api.backend_buffer_get_usage);
  find("backend_buffer_is_host", api.backend_buffer_is_host);
  const bool has_all = find("init", api.init) && find("free", api.free) &&
                       find("new_tensor_2d", api.new_tensor_2d) && find("mul_mat", api.mul_mat) &&
                       find("transpose", api.transpose) && find("get_name", api.get_name) &&
                       find("op_desc", api.op_desc) && find("type_name", api.type_name) &&
                       find("row_size", api.row_size) && find("is_empty", api.is_empty) &&
                       find("graph_nodes", api.graph_nodes) &&
                       find("graph_n_nodes", api.graph_n_nodes) &&
                       find("backend_name", api.backend_name) &&
                       find("backend_sched_set_eval_callback", api.backend_sched_set_eval_callback);
  return has_all ? std::optional(api) : std::nullopt;
}

bool Api::HasKnownTensors() const {
  Handle context = init({1 << 16, nullptr, true});
  if (context == nullptr) return false;
  const Tensor* weight = new_tensor_2d(context, Tensor::kHalf, 8, 3);
  const Tensor* input = new_tensor_2d(context, Tensor::kFloat, 8, 5);
  const Tensor* product = mul_mat(context, weight, input);
  const Tensor* view = transpose(context, product);
  // The name comes next, so all before it is in its place.
  const bool is_known = get_name(product) == reinterpret_cast<const char*>(product + 1) &&
                        weight->type == Tensor::kHalf && product->type == Tensor::kFloat &&
                        product->extents == std::array<std::int64_t, 4>{3, 5, 1, 1} &&
                        product->sources[0] == weight && product->sources[1] == input &&
                        view->view_of == product && weight->op == 0 && product->op != view->op;
  free(context);
  return is_known;
}

}  // namespace opline::llama
