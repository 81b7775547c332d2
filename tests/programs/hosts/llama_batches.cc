//   llama_batches SCENARIO MODEL...
//
// Drives a llama.cpp that has llama_process, as its own programs do.
#include <llama.h>

#include <cstdio>
#include <string_view>
#include <vector>

// What llama_decode calls. To the hook, it is an entry point that it does not know.
int DecodeDirectly(llama_context* context,
                   const llama_batch& batch) asm("_ZN13llama_context6decodeERK11llama_batch");

namespace {

struct Token {
  llama_seq_id sequence;
  llama_pos position;
  llama_token id = 5;
};

std::vector<Token> Text(llama_seq_id sequence, llama_pos first, int count) {
  std::vector<Token> tokens;
  for (int i = 0; i < count; ++i) tokens.push_back({sequence, first + i, 5 + i});
  return tokens;
}

class Program {
 public:
  Program(llama_model* model, bool is_old) : model_(model), is_old_(is_old) {
    llama_context_params options = llama_context_default_params();
    options.n_threads = options.n_threads_batch = 1;
    options.n_ctx = 512;
    options.n_seq_max = 2;
    context_ = llama_init_from_model(model, options);
    batch_ = llama_batch_ext_init(context_);
  }

  void Process(const std::vector<Token>& tokens) {
    const int status = is_old_ ? Decode(tokens) : ProcessOpaque(tokens);
    std::printf("%d %a\n", status, status == 0 ? llama_get_logits_ith(context_, -1)[7] : 0.0);
  }

  void Generate() {
    Process(Text(0, 0, 20));
    for (int i = 0; i < 16; ++i) Process(Text(0, 20 + i, 1));
  }

  void WarmUp() {
    const llama_vocab* vocabulary = llama_model_get_vocab(model_);
    Process({{0, 0, llama_vocab_bos(vocabulary)}, {0, 1, llama_vocab_eos(vocabulary)}});
    Forget();
  }

  void ServeTwo() {
    Process(Text(0, 0, 3));
    Process(Text(1, 0, 17));
    Process({{0, 3}, {1, 17}});
  }

  void Embed() {
    const std::vector<float> row(llama_model_n_embd(model_), 0.5F);
    for (llama_pos i = 0; i < 6; ++i) {
      const int index = llama_batch_ext_add_embd(batch_, 0, {row.data(), 1, row.size()});
      llama_batch_ext_set_pos(batch_, index, &i);
    }
    std::printf("%d\n", llama_process(context_, LLAMA_PROCESS_TYPE_DECODE, batch_));
  }

  void Bypass() {
    llama_token token = 5;
    for (int i = 0; i < 3; ++i) DecodeDirectly(context_, llama_batch_get_one(&token, 1));
  }

 private:
  void Forget() { llama_memory_clear(llama_get_memory(context_), true); }

  int ProcessOpaque(const std::vector<Token>& tokens) {
    llama_batch_ext_clear(batch_);
    int index = 0;
    for (const Token& token : tokens) {
      index = llama_batch_ext_add_token(batch_, token.sequence, token.id);
      llama_batch_ext_set_pos(batch_, index, &token.position);
    }
    llama_batch_ext_set_output_logits(batch_, index, true);
    return llama_process(context_, LLAMA_PROCESS_TYPE_DECODE, batch_);
  }

  int Decode(const std::vector<Token>& tokens) {
    std::vector<llama_token> ids;
    for (const Token& token : tokens) ids.push_back(token.id);
    return llama_decode(context_, llama_batch_get_one(ids.data(), static_cast<int>(ids.size())));
  }

  llama_model* model_;
  bool is_old_;
  llama_context* context_;
  llama_batch_ext* batch_;
};

llama_model* Load(std::string_view scenario, const char** paths, std::size_t count) {
  const llama_model_params options = llama_model_default_params();
  if (scenario == "splits") return llama_model_load_from_splits(paths, count, options);
  if (scenario == "file") return llama_model_load_from_file_ptr(std::fopen(*paths, "rb"), options);
  return llama_model_load_from_file(*paths, options);
}

}  // namespace

int main(int argc, const char** argv) {
  const std::string_view scenario = argv[1];
  llama_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  Program program(Load(scenario, argv + 2, argc - 2), scenario == "decode");
  if (scenario == "process") program.WarmUp();
  if (scenario == "process" || scenario == "decode") {
    program.Generate();
  } else if (scenario == "embeddings") {
    program.Embed();
  } else if (scenario == "bypass") {
    program.Bypass();
  } else {
    program.ServeTwo();
  }
}
