#include "profile/stored.h"

#include <algorithm>
#include <bit>

#include "base/proto.h"
#include "profile/stored_fields.h"

// Every value is one field. A number is a varint, and a list is a message: its numbers packed, or
// else its items as field 1. A variant is a message with the field of its alternative, from 1.
namespace opline {
namespace {

template <typename T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Nanos>;
template <typename T>
concept Optional = proto::internal::Optional<T>;
template <typename T>
concept Variant = std::is_same_v<T, AttributeValue>;
template <typename T>
concept List = !std::is_same_v<T, std::string> && requires(T list) {
  list.begin();
};
template <List T>
using ItemOf =
    std::conditional_t<std::is_same_v<T, Properties>, std::pair<std::string, std::string>,
                       std::remove_cvref_t<decltype(*std::declval<T&>().begin())>>;

template <typename T>
void ForEachField(T& self, auto field) {
  if constexpr (requires { self.second; }) {
    field(1, self.first), field(2, self.second);
  } else if constexpr (!MaybeConst<T, std::monostate>) {
    Fields(self, field);
  }
}

template <Number T>
std::uint64_t ToWire(T value) {
  if constexpr (std::is_same_v<T, Nanos>)
    return proto::internal::ToWire(value.count());
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<std::uint64_t>(value);
  else
    return proto::internal::ToWire(value);
}

template <Number T>
T FromWire(std::uint64_t value) {
  if constexpr (std::is_same_v<T, Nanos>)
    return Nanos(proto::internal::FromWire<std::int64_t>(value));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(value);
  else
    return proto::internal::FromWire<T>(value);
}

template <typename T>
std::string Encode(const T& value);

template <typename T>
void Put(std::string& out, std::uint32_t tag, const T& value) {
  if constexpr (Number<T>) {
    protozero::pbf_writer(out).add_uint64(tag, ToWire(value));
  } else if constexpr (Optional<T>) {
    if (value) Put(out, tag, *value);
  } else {
    protozero::pbf_writer(out).add_bytes(tag, Encode(value));
  }
}

template <typename T>
std::string Encode(const T& value) {
  std::string out;
  if constexpr (std::is_same_v<T, std::string>) {
    out = value;
  } else if constexpr (Variant<T>) {
    std::visit([&](const auto& held) { Put(out, value.index() + 1, held); }, value);
  } else if constexpr (!List<T>) {
    ForEachField(value, [&](std::uint32_t tag, const auto& member) { Put(out, tag, member); });
  } else if constexpr (Number<ItemOf<T>>) {
    for (const auto item : value) protozero::add_varint_to_buffer(&out, ToWire(item));
  } else {
    for (const auto& item : value) Put(out, 1, item);
  }
  return out;
}

template <typename T>
void Decode(std::string_view bytes, T& value);

template <typename T>
void Get(protozero::pbf_reader& reader, T& value) {
  if constexpr (Number<T>) {
    value = FromWire<T>(proto::Varint(reader));
  } else if constexpr (Optional<T>) {
    value = typename T::value_type{};
    Get(reader, *value);
  } else {
    Decode(proto::View(reader), value);
  }
}

template <List T>
void Append(T& list, ItemOf<T> item) {
  if constexpr (requires { list.ids(); })
    list.Add(std::move(item));
  else if constexpr (requires { list.push_back(item); })
    list.push_back(std::move(item));
  else
    list.insert(list.end(), std::move(item));
}

template <std::size_t... kIndex>
void GetAlternative(protozero::pbf_reader& reader, AttributeValue& value,
                    std::index_sequence<kIndex...> /*all*/) {
  const std::uint32_t tag = reader.tag();
  if (!((tag == kIndex + 1 && (Get(reader, value.emplace<kIndex>()), true)) || ...)) reader.skip();
}

template <typename T>
void Decode(std::string_view bytes, T& value) {
  protozero::pbf_reader reader = proto::Reader(bytes);
  if constexpr (std::is_same_v<T, std::string>) {
    value = bytes;
  } else if constexpr (Variant<T>) {
    while (reader.next())
      GetAlternative(reader, value, std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (!List<T>) {
    while (reader.next()) {
      bool is_known = false;
      ForEachField(value, [&, found = reader.tag()](std::uint32_t tag, auto& member) {
        if (tag == found) Get(reader, member), is_known = true;
      });
      if (!is_known) reader.skip();
    }
  } else if constexpr (Number<ItemOf<T>>) {
    value = T();
    for (const char* next = bytes.begin(); next != bytes.end();)
      Append(value, FromWire<ItemOf<T>>(protozero::decode_varint(&next, bytes.end())));
  } else {
    for (value = T(); reader.next(1);) {
      ItemOf<T> item{};
      Get(reader, item);
      Append(value, std::move(item));
    }
  }
}

// The analysis trusts a profile, so one from a file must be shown to deserve it.
class Checker {
 public:
  explicit Checker(const Profile& profile) : profile_(profile) {}

  template <typename T>
  bool IsSound(const T& value) {
    if constexpr (std::is_same_v<T, Model>) graph_ = &value.graph;
    if constexpr (std::is_same_v<T, Step>) {
      if (!IsSound(value.model) || (value.kind == StepKind::kLayer && value.layers.empty()))
        return false;
      graph_ = &profile_.models[value.model].graph;
    }
    if constexpr (std::is_enum_v<T>) {
      return static_cast<std::size_t>(value) < CountOf(value) || IsAbsent(value);
    } else if constexpr (std::is_same_v<T, Nanos>) {
      return value > -Nanos(kMaxTimeNs) && value < Nanos(kMaxTimeNs);
    } else if constexpr (Number<T> || std::is_same_v<T, std::string>) {
      return true;
    } else if constexpr (Optional<T>) {
      return !value || IsSound(*value);
    } else if constexpr (Variant<T>) {
      return !std::holds_alternative<TensorId>(value) || IsSound(std::get<TensorId>(value));
    } else if constexpr (List<T>) {
      for (const auto& item : value) {
        if (!IsSound(item)) return false;
      }
      return true;
    } else {
      bool is_sound = true;
      ForEachField(value, [&](std::uint32_t, const auto& member) {
        is_sound = is_sound && IsSound(member);
      });
      return is_sound;
    }
  }

 private:
  static bool IsAbsent(RunId run) { return run == kNoRun; }
  static bool IsAbsent(auto /*other*/) { return false; }
  std::size_t CountOf(ModelId) const { return profile_.models.size(); }
  std::size_t CountOf(StepId) const { return profile_.steps.size(); }
  std::size_t CountOf(RunId) const { return profile_.runs.size(); }
  std::size_t CountOf(NameId) const { return profile_.names.size(); }
  std::size_t CountOf(InputsId) const { return profile_.inputs.size(); }
  std::size_t CountOf(ScopeId) const { return profile_.scopes.size(); }
  std::size_t CountOf(CounterId) const { return profile_.counters.size(); }
  std::size_t CountOf(NodeId) const { return graph_->nodes.size(); }
  std::size_t CountOf(TensorId) const { return graph_->tensors.size(); }
  std::size_t CountOf(SubgraphId) const { return graph_->subgraphs.size(); }
  static std::size_t CountOf(Link) { return 2; }
  static std::size_t CountOf(auto /*one_of_three*/) { return 3; }

  const Profile& profile_;
  const Graph* graph_ = nullptr;
};

// What nests does so without a cycle.
bool HasSoundTrees(const Profile& profile) {
  constexpr int kDeepest = 4096;
  for (const Step& step : profile.steps) {
    const Step* outer = &step;
    for (int depth = 0; outer->stand_in && outer->parent; outer = &profile.steps[*outer->parent]) {
      if (++depth > kDeepest) return false;
    }
  }
  for (const ScopeId id : profile.scopes.ids()) {
    if (profile.scopes[id].parent >= id) return false;
  }
  return std::all_of(profile.models.begin(), profile.models.end(), [](const Model& model) {
    const Graph& graph = model.graph;
    for (const SubgraphId id : graph.subgraphs.ids()) {
      if (const auto parent = graph.subgraphs[id].parent;
          parent && graph.nodes[*parent].subgraph >= id)
        return false;
    }
    return !graph.tensors.empty() && !graph.subgraphs.empty() &&
           (!model.averages || model.averages->runs != 0U);
  });
}

}  // namespace

std::string EncodeProfile(const Profile& profile) { return Encode(profile); }

std::optional<Profile> DecodeProfile(std::string_view bytes) {
  Profile profile;
  try {
    Decode(bytes, profile);
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  const ExecutionColumns& spans = profile.held.executions;
  for (const std::size_t size : {spans.begin.size(), spans.duration.size(), spans.self.size(),
                                 spans.run.size(), spans.thread.size()}) {
    if (size != spans.size()) return std::nullopt;
  }
  if (profile.names.empty() || !Checker(profile).IsSound(profile) || !HasSoundTrees(profile))
    return std::nullopt;
  return profile;
}

std::string EncodeGraph(const Graph& graph) {
  Profile holder;
  holder.models.Add({.graph = graph});
  return EncodeProfile(holder);
}

std::optional<Graph> DecodeGraph(std::string_view bytes) {
  std::optional<Profile> holder = DecodeProfile(bytes);
  if (!holder || holder->models.size() != 1) return std::nullopt;
  return std::move(holder->models[ModelId{0}].graph);
}

}  // namespace opline
