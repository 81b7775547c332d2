#include "runtimes/armnn/hook/sources.h"

#include <unordered_map>
#include <vector>

#include "runtimes/armnn/abi/owned.h"

namespace opline::armnn {
namespace {

using hook::Next;
using hook::Word;

// By INetwork or IOptimizedNetwork.
struct Sources : std::unordered_map<const void*, std::shared_ptr<const hook::ModelLayers>> {};

void SetSource(const void* network, std::shared_ptr<const hook::ModelLayers> source) {
  const hook::Shared<Sources> sources;
  sources->erase(network);
  if (source && network != nullptr) sources->emplace(network, std::move(source));
}

Owned ParseFile(Next<Owned(Word, const char*)> next, Word parser, const char* path) {
  const Owned network = next(parser, path);
  SetSource(network.object, std::make_shared<hook::ModelLayers>(hook::ModelLayers::OfFile(path)));
  return network;
}

Owned ParseBytes(Next<Owned(Word, const std::vector<char>*)> next, Word parser,
                 const std::vector<char>* bytes) {
  const Owned network = next(parser, bytes);
  SetSource(network.object, std::make_shared<hook::ModelLayers>(
                                hook::ModelLayers::OfBytes({bytes->data(), bytes->size()})));
  return network;
}

Owned Optimize(Next<Owned(Word, Word, Word, Word, Word)> next, Word network, Word backends,
               Word devices, Word options, Word messages) {
  const Owned optimized = next(network, backends, devices, options, messages);
  const std::shared_ptr<const hook::ModelLayers> source = TakeSourceOf(network);
  SetSource(network, source);
  SetSource(optimized.object, source);
  return optimized;
}

void DestroyNetwork(Next<void(Word)> next, Word network) {
  SetSource(network, nullptr);
  next(network);
}

// Its address may be that of one which was destroyed unseen, by a library that calls itself
// directly.
Owned CreateNetwork(Next<Owned(Word)> next, Word options) {
  const Owned network = next(options);
  SetSource(network.object, nullptr);
  return network;
}

}  // namespace

void AttachToParser(const hook::Library& library) {
  // The class that has them was renamed in 21.02.
  for (const std::string parser :
       {"_ZN17armnnTfLiteParser12TfLiteParser", "_ZN17armnnTfLiteParser13ITfLiteParser"}) {
    const std::string from_file = parser + "27CreateNetworkFromBinaryFileEPKc";
    if (!hook::OffersUnhooked(library, from_file.c_str())) continue;
    hook::Redirects redirects(library);
    redirects.Add<ParseFile>(from_file);
    redirects.Add<ParseBytes>(parser + "23CreateNetworkFromBinaryERKSt6vectorIhSaIhEE");
  }
}

void FollowNetworks(hook::Redirects& of_armnn) {
  of_armnn.Add<Optimize>("_ZN5armnn8OptimizeERKNS_8INetworkE*");
  of_armnn.Add<CreateNetwork>("_ZN5armnn8INetwork6CreateE*");
  of_armnn.Add<DestroyNetwork>("_ZN5armnn8INetwork7DestroyEPS0_");
  of_armnn.Add<DestroyNetwork>("_ZN5armnn17IOptimizedNetwork7DestroyEPS0_");
}

std::shared_ptr<const hook::ModelLayers> TakeSourceOf(const void* optimized) {
  const auto found = hook::Shared<Sources>()->extract(optimized);
  return found ? found.mapped() : nullptr;
}

}  // namespace opline::armnn
