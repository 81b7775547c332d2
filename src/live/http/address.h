#pragma once

#include <sys/socket.h>

#include <string>

#include "base/files.h"

namespace opline::live {

// Where to serve.
class Address {
 public:
  // "9464" is that port on loopback. Otherwise it is "HOST:PORT", or "[::1]:PORT".
  static Result<Address> Parse(const std::string& text);
  static Address OfSocket(int socket);

  Result<UniqueFd> Listen() const;
  std::string Text() const;
  int family() const { return address_.ss_family; }

 private:
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_storage address_{};
  socklen_t size_ = sizeof(address_);
};

}  // namespace opline::live
