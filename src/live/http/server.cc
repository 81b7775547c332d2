#include "live/http/server.h"

#include <fcntl.h>

// Boost 1.74's Asio uses std::exchange without it.
#include <utility>

#define BOOST_ASIO_NO_DEPRECATED
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>

#include <deque>

#include "live/http/address.h"

namespace opline::live {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Socket = asio::ip::tcp::socket;

constexpr std::size_t kMostConnections = 32;
constexpr std::uint32_t kMostHeaderBytes = 16 << 10;
constexpr std::chrono::seconds kTimeToAsk(5), kTimeToRead(30), kTimeToLeave(1);

struct Site {
  const char* content_type;
  HttpServer::MakePage make_page;
};

// One request and its answer.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const Site& site)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), site_(site) {}

  void Start() {
    parser_.header_limit(kMostHeaderBytes);
    Allow(kTimeToAsk);
    http::async_read_header(
        socket_, buffer_, parser_,
        [self = shared_from_this()](error_code error, std::size_t) { self->Answer(error); });
  }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
  }
  bool is_answered() const { return body_ != nullptr; }

 private:
  void Allow(Nanos time) {
    timer_.expires_after(time);
    timer_.async_wait([self = shared_from_this()](error_code error) {
      if (error) return;
      error_code ignored;
      self->is_answered() ? self->socket_.close(ignored) : self->socket_.cancel(ignored);
    });
  }

  void Answer(error_code error) {
    using enum http::status;
    if (!socket_.is_open() || error == http::error::end_of_stream) return Close();
    if (error == asio::error::operation_aborted)
      return Refuse(request_timeout, "the request took over 5 s to arrive");
    if (error == http::error::header_limit)
      return Refuse(request_header_fields_too_large, "the request's headers are over 16 KiB");
    if (error == http::error::body_limit || (!error && !parser_.is_done()))
      return Refuse(payload_too_large,
                    "the request has a body, and none is read; send GET /metrics");
    if (error) return Refuse(bad_request, "this is not plain HTTP/1: " + error.message());
    const http::verb method = parser_.get().method();
    const auto target = parser_.get().target();
    if (method != http::verb::get && method != http::verb::head) {
      response_.set(http::field::allow, "GET, HEAD");
      return Refuse(method_not_allowed, "send GET /metrics");
    }
    if (target.substr(0, target.find('?')) != "/metrics")
      return Refuse(not_found, "the metrics are at /metrics");
    Send(ok, site_.content_type, site_.make_page());
  }

  void Refuse(http::status status, const std::string& why) {
    Send(status, "text/plain; charset=utf-8",
         std::make_shared<std::string>("opline: " + why + "\n"));
  }

  void Send(http::status status, const char* content_type,
            std::shared_ptr<const std::string> body) {
    body_ = std::move(body);
    response_.result(status);
    response_.set(http::field::content_type, content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.content_length(body_->size());
    if (parser_.get().method() != http::verb::head)
      response_.body() = {body_->data(), body_->size()};
    Allow(kTimeToRead);
    http::async_write(socket_, response_,
                      [self = shared_from_this()](error_code error, std::size_t) {
                        self->socket_.shutdown(Socket::shutdown_send, error);
                        self->Allow(kTimeToLeave);
                        self->DiscardRest();
                      });
  }

  // Closing with something unread would reset the connection, and the client might lose the answer.
  void DiscardRest() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(kMostHeaderBytes),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              error ? self->Close() : self->DiscardRest();
                            });
  }

  Socket socket_;
  asio::steady_timer timer_;
  const Site& site_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
  std::shared_ptr<const std::string> body_;
  http::response<http::span_body<const char>> response_;
};

}  // namespace

class HttpServer::State {
 public:
  State(UniqueFd listener, Site site) : site_(std::move(site)) {
    const bool is_v6 = Address::OfSocket(listener.get()).family() == AF_INET6;
    acceptor_.assign(is_v6 ? asio::ip::tcp::v6() : asio::ip::tcp::v4(), listener.Release());
    Accept();
  }

  void Serve(Nanos longest, int also_fd) {
    if (!also_.is_open()) also_.assign(fcntl(also_fd, F_DUPFD_CLOEXEC, 0));
    if (!std::exchange(is_watching_, true))
      also_.async_wait(asio::posix::descriptor_base::wait_read,
                       [this](error_code) { is_watching_ = false; });
    const auto end = std::chrono::steady_clock::now() + longest;
    while (is_watching_ && context_.run_one_until(end) > 0) {
    }
    context_.restart();
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (!error) Admit(std::move(socket));
      // Without descriptors it would fail again at once.
      pause_.expires_after(std::chrono::milliseconds(error ? 100 : 0));
      pause_.async_wait([this](error_code) { Accept(); });
    });
  }

  // The oldest gives way, so clients that hold their connections cannot keep a scraper out.
  void Admit(Socket socket) {
    std::erase_if(connections_, [](const auto& connection) { return connection.expired(); });
    if (connections_.size() >= kMostConnections) {
      if (const auto oldest = connections_.front().lock()) oldest->Close();
      connections_.pop_front();
    }
    const auto connection = std::make_shared<Connection>(std::move(socket), site_);
    connections_.push_back(connection);
    connection->Start();
  }

  Site site_;
  asio::io_context context_{1};
  asio::ip::tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  asio::posix::stream_descriptor also_{context_};
  bool is_watching_ = false;
  std::deque<std::weak_ptr<Connection>> connections_;
};

HttpServer::HttpServer(UniqueFd listener, const char* content_type, MakePage make_page)
    : state_(
          std::make_unique<State>(std::move(listener), Site{content_type, std::move(make_page)})) {}

HttpServer::~HttpServer() = default;

void HttpServer::Serve(Nanos longest, int also_fd) { state_->Serve(longest, also_fd); }

}  // namespace opline::live
