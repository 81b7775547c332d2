// C++17 over opline.h. A scope ends on every way out, exceptions included.
#ifndef OPLINE_OPLINE_HPP_
#define OPLINE_OPLINE_HPP_

#include <opline/opline.h>

#include <initializer_list>
#include <utility>

namespace opline {
// A program may mix files that are built with and without OPLINE_DISABLE.
#ifdef OPLINE_DISABLE
inline namespace disabled {
#else
inline namespace enabled {
#endif

namespace internal {

class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

// Not a static with an initializer, whose lock a forked child could inherit while it is held.
inline opline_id CachedName(opline_id& cache, const char* text) noexcept {
  opline_id id = __atomic_load_n(&cache, __ATOMIC_RELAXED);
  if (__builtin_expect(id == 0, 0))
    __atomic_store_n(&cache, id = opline_name(text), __ATOMIC_RELAXED);
  return id;
}

}  // namespace internal

inline opline_id AddLayer(opline_id model, uint32_t index, const char* name,
                          const char* type) noexcept {
  opline_layer_info info{};
  info.size = sizeof(info);
  info.name = name;
  info.type = type;
  info.index = index;
  return opline_add_layer(model, &info);
}

// Without layers of its own, the step gets those of the PlanScope around it.
inline opline_id AddStep(opline_id model, const char* name, const char* backend = nullptr,
                         std::initializer_list<opline_id> layers = {},
                         uint32_t flags = 0) noexcept {
  opline_step_info info{};
  info.size = sizeof(info);
  info.name = name;
  info.backend = backend;
  info.layers = layers.begin();
  info.layer_count = layers.size();
  info.flags = flags;
  return opline_add_step(model, &info);
}

class [[nodiscard]] PlanScope : internal::Pinned {
 public:
  PlanScope(std::initializer_list<opline_id> layers) noexcept {
    opline_plan_begin(layers.begin(), layers.size());
  }
  ~PlanScope() { opline_plan_end(); }
};

class [[nodiscard]] RunScope : internal::Pinned {
 public:
  explicit RunScope(opline_id model, opline_id phase = 0, uint32_t flags = 0) noexcept
      : model_(model) {
    opline_run_begin(model, phase, flags);
  }
  ~RunScope() { opline_run_end(model_); }

 private:
  opline_id model_;
};

class [[nodiscard]] EnteredRunScope : internal::Pinned {
 public:
  explicit EnteredRunScope(opline_token run) noexcept { opline_run_enter(run); }
  ~EnteredRunScope() { opline_run_leave(); }
};

class [[nodiscard]] StepScope : internal::Pinned {
 public:
  // Begins no step yet, for a loop that calls Next.
  StepScope() noexcept = default;
  explicit StepScope(opline_id step) noexcept { Next(step); }
  ~StepScope() {
    if (open_) opline_step_end(step_);
  }

  // Moves on to another step, with one reading of the clock instead of two.
  void Next(opline_id step) noexcept {
    const bool was_open = std::exchange(open_, opline_internal_on() != 0);
    step_ = step;
    if (open_) was_open ? opline_step_next(step) : opline_step_begin(step);
  }

 private:
  opline_id step_ = 0;
  bool open_ = false;
};

class [[nodiscard]] NamedScope : internal::Pinned {
 public:
  // 0 records nothing.
  explicit NamedScope(opline_id name) noexcept : name_(name) {
    if (name_ != 0) opline_scope_begin(name_);
  }
  ~NamedScope() {
    if (name_ != 0) opline_scope_end(name_);
  }

 private:
  opline_id name_;
};

class [[nodiscard]] KernelScope : internal::Pinned {
 public:
  KernelScope(opline_token token, opline_id name) noexcept : name_(name) {
    opline_kernel_begin(token, name);
  }
  ~KernelScope() { opline_kernel_end(name_); }

 private:
  opline_id name_;
};

// Calls `listener(const opline_event&)` for as long as it lives. What that throws is discarded.
template <typename Listener>
class [[nodiscard]] Subscription : internal::Pinned {
 public:
  explicit Subscription(Listener listener, uint32_t kinds = OPLINE_EVENT_ALL,
                        std::initializer_list<opline_id> ids = {})
      : listener_(std::move(listener)),
        id_(opline_subscribe(kinds, ids.begin(), ids.size(), Call, this)) {}
  ~Subscription() { opline_unsubscribe(id_); }

 private:
  static void Call(const opline_event* event, void* self) noexcept {
#ifdef __cpp_exceptions
    try {
      static_cast<Subscription*>(self)->listener_(*event);
    } catch (...) {
    }
#else
    static_cast<Subscription*>(self)->listener_(*event);
#endif
  }

  Listener listener_;
  opline_id id_;
};

}  // namespace disabled or enabled
}  // namespace opline

// These last to the end of the enclosing block. With OPLINE_DISABLE their arguments are not
// evaluated. OPLINE_SCOPE takes a string literal.
#ifdef OPLINE_DISABLE
#define OPLINE_RUN(...) static_cast<void>(sizeof((::opline::RunScope(__VA_ARGS__))))
#define OPLINE_ENTER_RUN(token) static_cast<void>(sizeof(+(token)))
#define OPLINE_STEP(step) static_cast<void>(sizeof(+(step)))
#define OPLINE_KERNEL(token, name) static_cast<void>(sizeof((token) + (name)))
#define OPLINE_SCOPE(text) static_cast<void>(0)
#else
#define OPLINE_INTERNAL_LOCAL const auto OPLINE_INTERNAL_PASTE(opline_local_, __COUNTER__)
#define OPLINE_RUN(...) OPLINE_INTERNAL_LOCAL = ::opline::RunScope(__VA_ARGS__)
#define OPLINE_ENTER_RUN(token) OPLINE_INTERNAL_LOCAL = ::opline::EnteredRunScope(token)
#define OPLINE_STEP(step) OPLINE_INTERNAL_LOCAL = ::opline::StepScope(step)
#define OPLINE_KERNEL(token, name) OPLINE_INTERNAL_LOCAL = ::opline::KernelScope(token, name)
#define OPLINE_SCOPE(text)                                                      \
  OPLINE_INTERNAL_LOCAL = ::opline::NamedScope(!opline_internal_on() ? 0 : [] { \
    static opline_id opline_cache;                                              \
    return ::opline::internal::CachedName(opline_cache, "" text);               \
  }())
#endif

#endif  // OPLINE_OPLINE_HPP_
