#pragma once

#include <opline/opline.h>

#include <optional>
#include <vector>

#include "kit/hook/run.h"
#include "kit/hook/stray_steps.h"
#include "kit/hook/wrap.h"
#include "runtimes/litert/hook/session.h"

namespace opline::litert {

// A call that runs a session on the calling thread. Unless it is told so, it has failed.
//
// Only a first run shows which subgraph a call begins in, and what XNNPACK's operations are. So
// that one is reported when it has ended, and later ones are recorded as they go.
class [[nodiscard]] Run {
 public:
  // `call` is any number that tells the session's signatures apart, if there is one.
  Run(Session& session, std::optional<std::uint64_t> call);
  Run(const Run&) = delete;
  ~Run();

  void Succeed() { has_succeeded_ = true; }

  static void* WrapKernel(void* invoke);

 private:
  using Kernel = hook::Next<int(Context*, LiveNode*)>;
  enum class Mode { kUnseen, kFirst, kRecorded, kPaused };

  static int Invoke(Kernel kernel, Context* context, LiveNode* live);
  Signature::Node* Enter(Context* context, LiveNode* live);
  int InvokeWhole(opline_id step, const auto& invoke);
  int InvokePlanned(Signature::Node& node, const Context& context, const auto& invoke);
  int InvokeAndPlan(Signature::Node& node, Context& context, const auto& invoke);
  std::uint32_t Flags() const;
  void EndFirst();

  static inline constinit thread_local Run* current_ = nullptr;

  hook::Assigned<Run*> assigned_{current_, this};
  hook::KnownCall known_;
  Session& session_;
  std::optional<std::uint64_t> call_;
  Mode mode_ = Mode::kUnseen;
  Signature* signature_ = nullptr;
  bool has_succeeded_ = false;
  bool has_begun_nodes_ = false;
  bool lacks_steps_ = false;
  bool is_of_other_signature_ = false;
  std::int64_t begin_ns_ = 0;
  std::vector<opline_timed_step> steps_;  // Of a first run.
};

}  // namespace opline::litert
