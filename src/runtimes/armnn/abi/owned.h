#pragma once

namespace opline::armnn {

// An INetworkPtr, or another std::unique_ptr whose deleter is a function. It deletes nothing.
struct Owned {
  // Not being trivial, it is passed and returned through a pointer, like what it stands for.
  ~Owned() {}  // NOLINT(modernize-use-equals-default)

  void (*destroy)(void* object);
  void* object;
};

}  // namespace opline::armnn
