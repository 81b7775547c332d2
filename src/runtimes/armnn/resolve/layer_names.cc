#include "runtimes/armnn/resolve/layer_names.h"

#include <re2/re2.h>

namespace opline::armnn {

std::vector<NamedOperator> OperatorsNamedIn(std::string_view layer) {
  // Subgraphs are stored densely, hence the few digits.
  static const RE2 by_parser(R"((([A-Z][A-Za-z0-9_]*):(\d{1,3}):(\d{1,9}))(?:\D|$))", RE2::Latin1);
  static const RE2 by_delegate(R"((?:^|-)(([A-Z][A-Za-z0-9_]*):(\d{1,9}))(?:-into|$))",
                               RE2::Latin1);
  std::vector<NamedOperator> all;
  NamedOperator one;
  for (re2::StringPiece rest = layer;
       RE2::FindAndConsume(&rest, by_parser, &one.name, &one.type, &one.subgraph, &one.index);)
    all.push_back(one);
  if (!all.empty()) return all;
  for (re2::StringPiece rest = layer;
       RE2::FindAndConsume(&rest, by_delegate, &one.name, &one.type, &one.index);)
    all.push_back(one);
  return all;
}

}  // namespace opline::armnn
