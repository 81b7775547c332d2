#pragma once

#include <string>

#include "kit/hook/load_timer.h"
#include "runtimes/llama/hook/model.h"

namespace opline::llama {

// The model that `key` stands for, or null if no ggml has been hooked. One that was given no name
// is called `usual_name`, or else after its runtime.
Model* FindModel(const void* key, const char* runtime, const char* usual_name = nullptr);
// From now on, the key stands for a new model.
void NameModel(const void* key, std::string name);
// More of its loading. Once it has run, that is ignored.
void AddLoad(const void* key, const hook::LoadTimer& load);
void ForgetModel(const void* key);

// Lives while the calling thread does one inference.
class [[nodiscard]] Run {
 public:
  Run(Model& running, opline_id phase, std::uint32_t flags);
  // Goes on with the one that this thread left open.
  struct Resumed {};
  Run(Model& running, Resumed);
  Run(const Run&) = delete;
  ~Run();

  static Run* Current();
  static bool ShouldRecord();

  Model& model;
  bool failed = false;
  bool has_queued_work = false;  // On a device.
  bool stays_open = false;       // For a run that spans several calls.
  NameGraph* name_graph = nullptr;
};

// Once llama.cpp is loaded, a graph should be part of one of its batches.
void ExpectBatches();
bool ExpectsBatches();

// Null before ggml has been hooked.
const Api* HookedApi();
void SetHookedApi(const Api& api);
// Checked when it is first asked.
bool ReadsTensors();

}  // namespace opline::llama
