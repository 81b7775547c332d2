#include "live/http/address.h"

#include <fmt/core.h>
#include <netdb.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/strings.h"

namespace opline::live {

Result<Address> Address::Parse(const std::string& text) {
  const auto refuse = [&](std::string_view why) {
    return Error{
        fmt::format("--metrics cannot be '{}': {}", text, why),
        "give a port such as 9464, which only this machine can reach, or 0.0.0.0:9464 for all"};
  };
  const std::size_t colon = text.rfind(':');
  std::string_view host =
      colon == std::string::npos ? "127.0.0.1" : std::string_view(text).substr(0, colon);
  const std::string port = text.substr(colon + 1);
  if (!ParseNumber<std::uint16_t>(port)) return refuse("it does not end in a port from 0 to 65535");
  // To some programs that means every interface, and to others loopback.
  if (host.empty()) return refuse("it does not say at which address");
  if (host == "localhost") host = "127.0.0.1";
  if (!(RemovePrefix(host, "[") && RemoveSuffix(host, "]")) && Contains(host, ":"))
    return refuse("write an IPv6 address as [::1]:9464, and no http://");
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(std::string(host).c_str(), port.c_str(), &hints, &found) != 0)
    return refuse("its host is not an IP address");
  Address address;
  std::memcpy(&address.address_, found->ai_addr, found->ai_addrlen);
  address.size_ = found->ai_addrlen;
  freeaddrinfo(found);
  return address;
}

Address Address::OfSocket(int socket) {
  Address address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address.address_), &address.size_);
  return address;
}

Result<UniqueFd> Address::Listen() const {
  UniqueFd listener(socket(family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(listener.get(), get(), size_) != 0 || listen(listener.get(), SOMAXCONN) != 0)
    return Error{ErrnoText(errno)};
  return listener;
}

std::string Address::Text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(get(), size_, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return family() == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                              : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace opline::live
