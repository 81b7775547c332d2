// Small programs that use the SDK. Each checks what it can see itself; the tests check its report.
#pragma once

#include <opline/opline.hpp>

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

inline std::map<std::string, void (*)()> g_scenarios;
inline std::vector<std::string> g_arguments;

// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function.
#define SCENARIO(name)                                                          \
  static void name();                                                           \
  static const bool name##_is_listed = g_scenarios.emplace(#name, name).second; \
  static void name()
// NOLINTEND(bugprone-macro-parentheses)

#define CHECK(condition) Check(static_cast<bool>(condition), #condition, __LINE__)

inline void Check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s\n", line, condition);
  _exit(1);
}

inline void Sleep(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

// Waits for what another thread will bring about.
template <typename Condition>
bool Eventually(Condition condition) {
  for (int tries = 0; tries < 20'000 && !condition(); ++tries) Sleep(1);
  return condition();
}

inline opline_options Options(const char* output) {
  opline_options options{};
  options.size = sizeof(options);
  options.output = output;
  return options;
}

inline long long Now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

inline void Spin(long long nanoseconds) {
  for (const long long end = Now() + nanoseconds; Now() < end;) {
  }
}

struct Net {
  explicit Net(const char* name = "net") : model(opline_add_model(name, "toy", "1.0")) {
    const opline_id relu = Layer(8, "block/relu", "Relu");
    const opline_id conv = Layer(7, "block/conv", "Conv");
    fused = Step("conv_relu", {relu, conv}, 0);
    reorder = Step("reorder", {conv}, OPLINE_STEP_INSERTED);
    loose = Step("loose", {}, 0);
  }

  opline_id Layer(uint32_t index, const char* name, const char* type) const {
    const int64_t shape[] = {1, -1, 8};
    const opline_tensor output = {name, "float32", shape, 3};
    const opline_attribute attribute = {"stride", "2"};
    const opline_layer_info info = {sizeof(info), name, type,    index, 0, &attribute, 1,
                                    nullptr,      0,    &output, 1};
    return opline_add_layer(model, &info);
  }

  opline_id Step(const char* name, const std::vector<opline_id>& layers, uint32_t flags) const {
    const opline_step_info info = {sizeof(info),  name,          name, "toy",
                                   layers.data(), layers.size(), flags};
    return opline_add_step(model, &info);
  }

  void Run(opline_id phase = 0, long long work = 1000) const {
    const opline::RunScope run(model, phase);
    opline::StepScope step(reorder);
    step.Next(fused);
    Spin(work);
    step.Next(loose);
  }

  opline_id model;
  opline_id fused = 0;
  opline_id reorder = 0;
  opline_id loose = 0;
};
