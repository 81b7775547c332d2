#pragma once

#include <map>
#include <memory>

#include "kit/hook/lock.h"
#include "runtimes/litert/hook/session.h"

// The program's sessions, by the handle or the Python object that it has for each.
namespace opline::litert {

using Sessions = std::map<const void*, std::shared_ptr<Session>>;

inline void AddSession(const void* handle, std::shared_ptr<Session> session) {
  (*hook::Shared<Sessions>())[handle].swap(session);
}

inline std::shared_ptr<Session> FindSession(const void* handle) {
  const hook::Shared<Sessions> sessions;
  const auto found = sessions->find(handle);
  return found == sessions->end() ? nullptr : found->second;
}

inline void RemoveSession(const void* handle) {
  // It is destroyed outside the lock.
  const auto entry = hook::Shared<Sessions>()->extract(handle);
}

}  // namespace opline::litert
