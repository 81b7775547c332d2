// Drives whisper.cpp's encoder and decoder itself: whisper_calls MODEL
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <whisper.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

namespace {

// A prompt of 20 tokens, and then three more.
void Transcribe(whisper_context* context) {
  whisper_state* state = whisper_init_state(context);
  const int mels = whisper_model_n_mels(context), frames = 2 * whisper_n_audio_ctx(context);
  const std::vector<float> mel(mels * frames, 0.5F);
  const std::vector<whisper_token> tokens(20, 7);
  whisper_set_mel_with_state(context, state, mel.data(), frames, mels);
  whisper_encode_with_state(context, state, 0, 1);
  whisper_decode_with_state(context, state, tokens.data(), 20, 0, 1);
  for (int past = 20; past < 23; ++past)
    whisper_decode_with_state(context, state, tokens.data(), 1, past, 1);
  std::printf("%a\n", whisper_get_logits_from_state(state)[0]);
  whisper_free_state(state);
}

// It has an input of the same name as the decoder's, and may get a freed scheduler's address.
void ComputeOwnGraph() {
  ggml_backend_t backend = ggml_backend_cpu_init();
  ggml_backend_cpu_set_n_threads(backend, 1);
  ggml_backend_sched_t scheduler = ggml_backend_sched_new(&backend, nullptr, 1, 2048, false, false);
  ggml_context* context = ggml_init({1 << 20, nullptr, true});
  ggml_tensor* input = ggml_set_name(ggml_new_tensor_1d(context, GGML_TYPE_F32, 4), "position");
  ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, ggml_sqr(context, input));
  ggml_backend_sched_graph_compute(scheduler, graph);
  ggml_free(context);
  ggml_backend_sched_free(scheduler);
  ggml_backend_free(backend);
}

}  // namespace

int main(int, char** arguments) {
  const whisper_context_params parameters = whisper_context_default_params();
  if (whisper_init_from_file_with_params("missing.bin", parameters) != nullptr) return 1;
  whisper_context* context = whisper_init_from_file_with_params_no_state(arguments[1], parameters);
  Transcribe(context);
  Transcribe(context);
  ComputeOwnGraph();
  whisper_free(context);

  std::ifstream file(arguments[1], std::ios::binary);
  std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
  context = whisper_init_from_buffer_with_params_no_state(bytes.data(), bytes.size(), parameters);
  Transcribe(context);
  whisper_free(context);
}
