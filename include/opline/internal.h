/* The workings of opline.h. Nothing here is for use by name, but programs are built with it:
 * the two symbols and the event numbers never change, and the rest only with the layout number. */
#ifndef OPLINE_INTERNAL_H_
#define OPLINE_INTERNAL_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define OPLINE_NOEXCEPT noexcept
#define OPLINE_C_BEGIN extern "C" {
#define OPLINE_C_END }
#else
#define OPLINE_NOEXCEPT
#define OPLINE_C_BEGIN
#define OPLINE_C_END
#endif

#define OPLINE_INLINE static inline __attribute__((always_inline, unused))

#ifdef OPLINE_DISABLE

/* Each declaration becomes an empty function, which returns the value that it names. */
#define OPLINE_API OPLINE_INLINE
#define OPLINE_OR(...)                    \
  OPLINE_NOEXCEPT { return __VA_ARGS__; } \
  struct opline_disabled
#define OPLINE_BEGIN_DECLARATIONS                                                         \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"") \
      OPLINE_C_BEGIN
#define OPLINE_END_DECLARATIONS OPLINE_C_END _Pragma("GCC diagnostic pop")

OPLINE_INLINE int opline_internal_on(void) OPLINE_NOEXCEPT { return 0; }

#else

#define OPLINE_API __attribute__((visibility("default")))
#define OPLINE_OR(...) OPLINE_NOEXCEPT
#define OPLINE_BEGIN_DECLARATIONS OPLINE_C_BEGIN
#define OPLINE_END_DECLARATIONS OPLINE_C_END

/* Of the two structs below. A library with another layout declines, and takes each event itself. */
#ifndef OPLINE_INTERNAL_LAYOUT
#define OPLINE_INTERNAL_LAYOUT 1
#endif

OPLINE_C_BEGIN

enum {
  OPLINE_INTERNAL_STEP_BEGIN = 1,
  OPLINE_INTERNAL_STEP_END = 2,
  OPLINE_INTERNAL_STEP_NEXT = 3,
  OPLINE_INTERNAL_SCOPE_BEGIN = 9,
  OPLINE_INTERNAL_SCOPE_END = 10
};

typedef struct opline_internal_record {
  uint64_t ticks;
  uint32_t id;
  uint32_t tag;
} opline_internal_record;

/* A thread's end of its ring. */
typedef struct opline_internal_writer {
  uint64_t head;
  uint64_t limit;
  uint64_t mask;
  opline_internal_record* records;
  uint64_t* published_head;
  uint32_t epoch; /* Inline writes are allowed while this equals opline_internal_epoch. */
} opline_internal_writer;

/* 0 while nothing takes events. It changes whenever threads must look at the settings again. */
extern OPLINE_API uint32_t opline_internal_epoch;
/* Records the event. Returns the thread's writer, or null if it declines the layout. */
OPLINE_API opline_internal_writer* opline_internal_push(uint32_t layout, uint32_t tag,
                                                        uint32_t id) OPLINE_NOEXCEPT;

OPLINE_INLINE int opline_internal_on(void) OPLINE_NOEXCEPT {
  return __atomic_load_n(&opline_internal_epoch, __ATOMIC_RELAXED) != 0;
}

OPLINE_INLINE uint64_t opline_internal_ticks(void) OPLINE_NOEXCEPT {
  uint64_t ticks = 0;
#if defined(__x86_64__)
  ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
  return ticks;
}

OPLINE_INLINE void opline_internal_write(opline_internal_writer* writer, uint64_t ticks,
                                         uint32_t tag, uint32_t id) OPLINE_NOEXCEPT {
  const uint64_t head = writer->head;
  opline_internal_record* record = &writer->records[head & writer->mask];
  record->ticks = ticks;
  record->id = id;
  record->tag = tag;
  writer->head = head + 1;
  __atomic_store_n(writer->published_head, head + 1, __ATOMIC_RELEASE);
  /* The reader has taken the lines ahead, and the host's next atomic operation would wait for a
   * store that missed. A prefetch past the ring's end is harmless. */
#if defined(__x86_64__)
  __asm__("prefetchw 256(%0)" : : "r"(record));
#elif defined(__aarch64__)
  __asm__("prfm pstl1keep, [%0, #256]" : : "r"(record));
#endif
}

/* One for each layout and each program or shared library. */
#define OPLINE_INTERNAL_PASTE2(a, b) a##b
#define OPLINE_INTERNAL_PASTE(a, b) OPLINE_INTERNAL_PASTE2(a, b)
#define OPLINE_INTERNAL_WRITER \
  OPLINE_INTERNAL_PASTE(opline_internal_writer_, OPLINE_INTERNAL_LAYOUT)
/* Not initial-exec, which can keep a shared library with other thread-locals from being loaded. */
/* NOLINTBEGIN(misc-definitions-in-headers): it is weak. */
__attribute__((weak, visibility("hidden"))) __thread opline_internal_writer* OPLINE_INTERNAL_WRITER;
/* NOLINTEND(misc-definitions-in-headers) */

OPLINE_INLINE void opline_internal_event(uint32_t tag, uint32_t id) OPLINE_NOEXCEPT {
  const uint32_t epoch = __atomic_load_n(&opline_internal_epoch, __ATOMIC_RELAXED);
  if (epoch != 0) {
    opline_internal_writer* writer = OPLINE_INTERNAL_WRITER;
    if (__builtin_expect(writer && writer->epoch == epoch && writer->head < writer->limit, 1)) {
      opline_internal_write(writer, opline_internal_ticks(), tag, id);
    } else {
      OPLINE_INTERNAL_WRITER = opline_internal_push(OPLINE_INTERNAL_LAYOUT, tag, id);
    }
  }
}

OPLINE_C_END

#endif /* OPLINE_DISABLE */
#endif /* OPLINE_INTERNAL_H_ */
