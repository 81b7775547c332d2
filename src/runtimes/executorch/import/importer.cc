#include "runtimes/executorch/import/importer.h"

#include <re2/re2.h>

#include <map>

#include "base/strings.h"
#include "models/flatbuffer.h"
#include "profile/intervals.h"
#include "runtimes/executorch/abi/names.h"

namespace opline::executorch {
namespace {

constexpr std::size_t kSizeBytes = 4;  // The FlatBuffer follows its size.

struct Event {
  std::string name;
  std::int32_t instruction;
  bool is_of_delegate;
  Nanos begin;
  Nanos end;
};

// What one run did in one instruction.
struct Call {
  const Event* whole = nullptr;
  std::string kernel{};
  std::vector<const Event*> operations{};
};

class DumpReader {
 public:
  explicit DumpReader(std::string_view bytes) : file_(bytes) {}

  Result<Profile> Read() && {
    constexpr int kBlocks = 1, kEvents = 3;
    for (const flat::Table block : file_.Children(file_.Root(), kBlocks)) {
      std::vector<Event> events;
      for (const flat::Table event : file_.Children(block, kEvents)) AddEvent(event, events);
      AddBlock(events);
    }
    if (profile_.steps.empty()) {
      return Error{
          "it holds no timed operator",
          "run the method before writing it, in a build with EXECUTORCH_ENABLE_EVENT_TRACER"};
    }
    if (values_ > 0) {
      profile_.warnings.push_back(
          Count(values_, "record") +
          " of values or allocations went unused; logging values slows a run");
    }
    if (others_ > 0)
      profile_.warnings.push_back(Count(others_, "event") + " of no known kind went unused");
    if (mistimed_ > 0)
      profile_.NoteLoss(Count(mistimed_, "event") + " with impossible times had to be left out");
    if (unfinished_ > 0)
      profile_.NoteLoss(Count(unfinished_, "run") +
                        " that failed or went step by step had to be left out");
    AddTimeline(std::move(intervals_), Nanos::max(), profile_);
    return std::move(profile_);
  }

 private:
  // The steps that a method is known to have, by instruction and name.
  struct Method {
    ModelId model;
    std::map<std::int32_t, std::string> signatures{};
    std::map<std::string, StepId> steps{};
  };

  void AddEvent(flat::Table wrapper, std::vector<Event>& events) {
    enum { kName, kInstruction = 2, kDelegateNumber, kDelegateText, kBegin = 6, kEnd };
    const flat::Table event = file_.Child(wrapper, 0);
    if (event == nullptr) return static_cast<void>(++values_);
    const auto begin = file_.Scalar<std::uint64_t>(event, kBegin);
    const auto end = file_.Scalar<std::uint64_t>(event, kEnd);
    if (end < begin || end > static_cast<std::uint64_t>(kMaxTimeNs))
      return static_cast<void>(++mistimed_);
    std::string label = file_.Text(event, kDelegateText);
    if (const auto number = file_.Scalar<std::int32_t>(event, kDelegateNumber, -1);
        number != -1 && label.empty())
      label = "Operation " + std::to_string(number);
    events.push_back({label.empty() ? file_.Text(event, kName) : label,
                      file_.Scalar<std::int32_t>(event, kInstruction, -1), !label.empty(),
                      Nanos(begin), Nanos(end)});
  }

  // An event is written as it ends, so a call comes after those inside it.
  void AddBlock(const std::vector<Event>& events) {
    std::vector<Call> calls(1);
    const Event* run = nullptr;
    for (const Event& event : events) {
      std::string_view name = event.name;
      if (event.is_of_delegate) {
        calls.back().operations.push_back(&event);
      } else if (RemovePrefix(name, "native_call_")) {
        calls.back().kernel = name.substr(0, name.find('.'));
      } else if (IsOneOf(name,
                         {"OPERATOR_CALL", "DELEGATE_CALL", "JF_CALL", "MOVE_CALL", "FREE_CALL"}) &&
                 event.instruction >= 0) {
        calls.back().whole = &event;
        calls.emplace_back();
      } else if (name == "Method::execute") {
        run = &event;
      } else if (!IsOneOf(name, {"Method::init", "Program::load_method", "Method::step"})) {
        ++others_;
      }
    }
    others_ += calls.back().operations.size();
    calls.pop_back();
    if (calls.empty()) return;
    if (run == nullptr) return static_cast<void>(++unfinished_);
    Method& method = MethodWith(calls);
    intervals_.push_back({0, run->begin, run->end, method.model});
    for (const Call& call : calls) AddCall(call, method);
  }

  static std::string TypeOf(const Call& call) {
    const std::string& kind = call.whole->name;
    if (kind == "OPERATOR_CALL") return call.kernel.empty() ? "operator" : call.kernel;
    if (kind == "DELEGATE_CALL") return kDelegateCall;
    return kind == "JF_CALL" ? "jump" : AsciiLower(kind.substr(0, kind.find('_')));
  }

  // A run does not name its method, so those whose instructions agree are taken for one.
  Method& MethodWith(const std::vector<Call>& calls) {
    constexpr std::size_t kMostMethods = 256;
    std::map<std::int32_t, std::string> signatures;
    for (const Call& call : calls) {
      std::string& signature = signatures[call.whole->instruction] = TypeOf(call);
      for (const Event* operation : call.operations) signature += OperationType(operation->name);
    }
    auto found = std::ranges::find_if(methods_, [&](const Method& method) {
      return std::ranges::all_of(signatures, [&](const auto& entry) {
        const auto known = method.signatures.find(entry.first);
        return known == method.signatures.end() || known->second == entry.second;
      });
    });
    if (found == methods_.end()) {
      flat::File::Require(methods_.size() < kMostMethods);
      // The file does not state its unit, and on a microcontroller that is cycles.
      Model model{.runtime = kRuntime,
                  .properties = {{"timer", "event tracer, its ticks taken as nanoseconds"}}};
      model.backends[kXnnpackBackend] = {BackendClass::kCpu, std::chrono::microseconds(1)};
      found = methods_.insert(found, {profile_.models.Add(std::move(model))});
    }
    found->signatures.merge(signatures);
    return *found;
  }

  void AddCall(const Call& call, Method& method) {
    static const RE2 counted(R"((.* \(.*\).*) #(\d{1,9}))", RE2::Latin1);
    const auto instruction = static_cast<std::size_t>(call.whole->instruction);
    const std::string type = TypeOf(call);
    const bool is_xnnpack =
        !call.operations.empty() && RE2::FullMatch(call.operations.front()->name, counted);
    const char* delegate = is_xnnpack ? kXnnpackBackend : "Delegate";
    const Step outer{.name = InstructionName(type, instruction),
                     .type = type,
                     .backend = type == kDelegateCall ? delegate : kKernelBackend};
    const Event& whole = *call.whole;
    const StepId parent = StepFor(outer, call.operations.empty(), method);
    intervals_.push_back({0, whole.begin, whole.end, parent});
    std::map<std::string, std::size_t> uses;
    for (const Event* operation : call.operations) {
      // A delegate may go by its device's clock.
      if (operation->begin < whole.begin || operation->end > whole.end) {
        ++others_;
        continue;
      }
      std::string name = operation->name;
      RE2::FullMatch(operation->name, counted, &name);
      const Step inner{.name = OperationName(name, ++uses[name], instruction),
                       .type = std::string(OperationType(name)),
                       .backend = delegate,
                       .parent = parent};
      intervals_.push_back({0, operation->begin, operation->end, StepFor(inner, true, method)});
    }
  }

  // Until a model's file is given, each operator is a layer.
  StepId StepFor(Step step, bool is_layer, Method& method) {
    const auto [entry, is_new] = method.steps.try_emplace(step.name);
    if (!is_new) return entry->second;
    Graph& graph = profile_.models[method.model].graph;
    step.model = method.model;
    // Their times cannot tell it, as many operations take 0 µs.
    step.order = profile_.steps_ordered++;
    step.kind = is_layer ? StepKind::kLayer : StepKind::kInserted;
    if (is_layer) {
      const auto index = static_cast<std::uint32_t>(graph.nodes.size());
      step.layers = {graph.nodes.Add({.name = step.name, .type = step.type, .index = index})};
      graph.subgraphs[kMainGraph].nodes.push_back(step.layers.front());
    }
    return entry->second = profile_.steps.Add(std::move(step));
  }

  flat::File file_;
  Profile profile_;
  std::vector<Method> methods_;
  std::vector<TimedInterval> intervals_;
  std::size_t values_ = 0, others_ = 0, mistimed_ = 0, unfinished_ = 0;
};

}  // namespace

bool IsEtDump(std::string_view first_bytes) {
  return first_bytes.size() >= kSizeBytes + 8 && first_bytes.substr(kSizeBytes + 4, 4) == "ED00";
}

Result<Profile> ReadEtDump(ByteStream& input) {
  std::string bytes;
  for (std::string_view more; !(more = input.Peek(1 << 16)).empty(); input.Skip(more.size()))
    bytes += more;
  const Error damaged{"it is a damaged or cut-off ETDump", "write or copy it again, whole"};
  if (!IsEtDump(bytes)) return damaged;
  std::uint32_t size = 0, root = 0;
  std::memcpy(&size, bytes.data(), sizeof(size));
  std::memcpy(&root, &bytes[kSizeBytes], sizeof(root));
  if (size > bytes.size() - kSizeBytes || root > size) return damaged;
  const std::size_t beyond = bytes.size() - kSizeBytes - size;
  // Its numbers are aligned with the size in front, so the root's offset takes the size's place.
  root += kSizeBytes;
  std::memcpy(bytes.data(), &root, sizeof(root));
  try {
    OPLINE_LET(profile, DumpReader(std::string_view(bytes).substr(0, kSizeBytes + size)).Read());
    if (beyond > 0)
      profile.NoteLoss(Count(beyond, "byte") + " after the end of the ETDump went unread");
    return std::move(profile);
  } catch (const flat::Damaged&) {
    return damaged;
  }
}

}  // namespace opline::executorch
