#include "models/tflite/modules.h"

#include <map>
#include <optional>
#include <set>

#include "base/strings.h"

namespace opline::tflite {
namespace {

struct Origin {
  std::string path;
  std::string module_class;
};

// "torch.nn.modules.conv.Conv2d_conv1" is a Conv2d that its parent calls conv1. The outermost
// module has no name. Packages are in lower case, which tells them from a dotted name.
std::optional<Origin> ReadScope(std::string_view scope, bool is_outermost) {
  std::size_t begin = 0;
  for (std::size_t dot = scope.find('.'); dot != scope.npos; dot = scope.find('.', dot + 1)) {
    const std::size_t letter = scope.find_first_not_of('_', dot + 1);
    if (letter == scope.npos || scope[letter] < 'A' || scope[letter] > 'Z') continue;
    begin = dot + 1;
    break;
  }
  if (begin == 0) return std::nullopt;
  scope.remove_prefix(begin);
  if (is_outermost) return Origin{"", std::string(scope)};
  const std::size_t end = scope.find('_', scope.find_first_not_of('_'));
  if (end == scope.npos || end + 1 == scope.size()) return std::nullopt;
  return Origin{std::string(scope.substr(end + 1)), std::string(scope.substr(0, end))};
}

// A tensor that stands for several has all their names, each ended by a semicolon.
std::optional<Origin> OriginOf(std::string_view tensor) {
  const std::size_t end = tensor.find(';');
  if (end == tensor.npos) return std::nullopt;
  std::optional<Origin> origin;
  for (const std::string_view scope : Split(tensor.substr(0, end), "/")) {
    std::optional<Origin> inner = ReadScope(scope, !origin);
    if (!inner) return std::nullopt;
    if (origin && !origin->path.empty()) inner->path = origin->path + "." + inner->path;
    origin = std::move(inner);
  }
  return origin;
}

// A product has the names of what was folded into it too: its norm and activation, and the reshape
// of its input. That one bears the name of the first product that reads it, and comes earlier.
std::vector<Origin> ProductsNamedBy(const Graph& graph, const Node& layer) {
  std::vector<Origin> products;
  if (!Contains(layer.type, "CONV") && layer.type != "FULLY_CONNECTED") return products;
  for (const std::string_view part : Split(graph.tensors[layer.Output(0)].name, ";")) {
    std::optional<Origin> origin = OriginOf(std::string(part) + ";");
    if (origin && (origin->module_class == "Linear" || origin->module_class.starts_with("Conv")) &&
        (products.empty() || products.back().path != origin->path))
      products.push_back(std::move(*origin));
  }
  return products;
}

}  // namespace

void DeclareModules(Graph& graph) {
  std::map<std::string, int> uses;
  std::set<std::string> certain;
  for (const Node& layer : graph.nodes) {
    if (const std::vector<Origin> products = ProductsNamedBy(graph, layer); products.size() == 1)
      certain.insert(products.front().path);
  }
  for (Node& layer : graph.nodes) {
    const std::string& tensor = graph.tensors[layer.Output(0)].name;
    std::optional<Origin> origin = OriginOf(tensor);
    if (!origin) continue;
    if (const std::vector<Origin> products = ProductsNamedBy(graph, layer); !products.empty()) {
      const auto own = std::find_if(products.rbegin(), products.rend(),
                                    [&](const Origin& one) { return !certain.contains(one.path); });
      origin = own != products.rend() ? *own : products.back();
    }
    layer.facts.module = origin->path;
    layer.facts.module_class = origin->module_class;
    layer.name = origin->path.empty() ? layer.type : origin->path + "/" + layer.type;
    if (const int earlier = uses[layer.name]++; earlier > 0)
      layer.name += "_" + std::to_string(earlier);
  }
}

}  // namespace opline::tflite
