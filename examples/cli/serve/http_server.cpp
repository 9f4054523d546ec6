// cpp-httplib accepts, parses and formats. Connections are ours, because its fixed pool would let a few slow
// clients hold every thread: each gets a thread, and at the limit the one that has kept us waiting longest
// goes.
#include "http_server.hpp"

#include "connection.hpp"
#include "json_text.hpp"

#include <gpuml/io/detail/numbers.hpp>

#include <sys/eventfd.h>
#include <sys/resource.h>

namespace gpuml::cli {
namespace {

/// cpp-httplib's handlers are not told their stream.
thread_local connection* current = nullptr;

void refuse(httplib::Response& response, const http_error& reason) {
  response.status = reason.status;
  std::string body = "{\"error\":";
  append_json(body, reason.what());
  response.set_content(body + "}\n", "application/json");
  if (reason.header.first != nullptr) response.set_header(reason.header.first, reason.header.second);
  if (reason.status == 503) response.set_header("Retry-After", "1");
}

template <class Action>
void guarded(httplib::Response& response, const Action& action) {
  try {
    action();
  } catch (const http_error& reason) {
    refuse(response, reason);
  } catch (const std::exception& failure) {
    refuse(response, http_error{500, failure.what()});
  }
}

http_request view_of(const httplib::Request& request) {
  return {request.method, request.path, request.params, request.get_header_value("Authorization"),
          request.has_header("Origin")};
}

/// Forms, ranges and compressed replies have no use here.
void simplify(httplib::Request& request) {
  request.ranges.clear();
  for (const char* name : {"Content-Type", "Accept-Encoding"}) request.headers.erase(name);
}

int usable_connections(int wanted) {
  constexpr rlim_t other_files = 128;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, wanted + other_files));
  ::setrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(wanted, std::max(files.rlim_cur, other_files + 1) - other_files));
}

}  // namespace

class http_server::engine final : httplib::Server {
 public:
  engine(const std::string& host, int port, const http_limits& limits, http_handlers handlers)
      : limits_(limits), handlers_(std::move(handlers)), stop_(::eventfd(0, EFD_CLOEXEC)) {
    limits_.connections = usable_connections(limits.connections);
    route();
    new_task_queue = [] { return new httplib::ThreadPool{1}; };
    // Not the default's SO_REUSEPORT, which would let a second server share the port unnoticed.
    set_socket_options([](socket_t socket) { enable(socket, SOL_SOCKET, SO_REUSEADDR); });
    port_ = port == 0 ? bind_to_any_port(host) : bind_to_port(host, port) ? port : -1;
    if (port_ < 0 || ::listen(svr_sock_, SOMAXCONN) != 0)
      io::detail::throw_errno("listen on", detail::concat(host, ':', port));
    listener_ = std::thread{[this] { listen_after_bind(); }};
    while (!is_running()) std::this_thread::yield();
  }

  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;

  ~engine() override {
    stop();
    listener_.join();
    stopping_ = true;
    ::eventfd_write(stop_.get(), 1);
    std::unique_lock lock{mutex_};
    all_closed_.wait(lock, [&] { return connections_.empty(); });
  }

  [[nodiscard]] int port() const { return port_; }

 private:
  using request = const httplib::Request&;
  using response = httplib::Response&;

  static void enable(socket_t socket, int level, int option) {
    const int yes = 1;
    ::setsockopt(socket, level, option, &yes, sizeof yes);
  }

  void route() {
    set_pre_routing_handler([this](request in, response out) {
      guarded(out, [&] { begin(in, out); });
      return out.status > 0 ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    Post("/[a-z0-9/]*", [this](request in, response out, const httplib::ContentReader& content) {
      guarded(out, [&] { answer(in, read_body(content), out); });
    });
    set_error_handler(HandlerWithResponse{[](request /*in*/, response out) {
      if (out.body.empty()) refuse(out, unreadable(out.status, 431));
      return HandlerResponse::Handled;
    }});
    set_post_routing_handler([this](request in, response out) {
      out.headers.erase("Keep-Alive");
      current->reusable &= !stopping_;
      if (!current->reusable && !out.has_header("Connection")) out.set_header("Connection", "close");
      handlers_.observe(in.path, out.status, current->seconds());
    });
  }

  static http_error unreadable(int status, int if_too_large) {
    if (current->is_late()) return http_error{408, "the request took too long to arrive"};
    if (current->is_spent()) return http_error{if_too_large, "the request is too large"};
    return http_error{status, status == 414 ? "the URL is too long" : "the request is not valid HTTP"};
  }

  [[nodiscard]] http_error too_large() const {
    return http_error{413, "the body is larger than the limit of ", limits_.body_bytes, " bytes"};
  }

  /// Answers anything but a POST whose body should be read.
  void begin(request in, response out) const {
    const bool is_chunked = in.has_header("Transfer-Encoding");
    const std::optional<std::uint64_t> length =
        in.has_header("Content-Length")
            ? io::detail::to_number<std::uint64_t>(in.get_header_value("Content-Length"))
            : 0;
    if (!length ||
        in.get_header_value_count("Content-Length") + in.get_header_value_count("Transfer-Encoding") > 1 ||
        (is_chunked && in.get_header_value("Transfer-Encoding") != "chunked"))
      throw http_error{400, "the body's length is not clear"};
    current->reusable = !is_chunked && length == 0;
    handlers_.admit(view_of(in));
    if (length > limits_.body_bytes) throw too_large();
    if (in.method != "POST" || current->reusable) answer(in, {}, out);
    current->allow(2 * limits_.body_bytes + 4_KiB);
  }

  /// The limit holds after any chunking or compression is undone.
  [[nodiscard]] std::string read_body(const httplib::ContentReader& content) const {
    std::string body;
    const bool whole = content([&](const char* data, std::size_t size) {
      return body.append(data, size).size() <= limits_.body_bytes;
    });
    if (body.size() > limits_.body_bytes) throw too_large();
    if (!whole) throw unreadable(400, 413);
    current->reusable = true;
    return body;
  }

  void answer(request in, std::string body, response out) const {
    current->stop_waiting();
    http_request whole = view_of(in);
    whole.body = std::move(body);
    http_reply reply = handlers_.answer(whole);
    out.status = 200;
    out.body = std::move(reply.body);
    out.set_header("Content-Type", reply.type);
  }

  bool process_and_close_socket(socket_t socket) override {
    enable(socket, IPPROTO_TCP, TCP_NODELAY);
    const std::scoped_lock lock{mutex_};
    const bool has_room = std::ssize(connections_) < limits_.connections || evict_slowest();
    const auto client = connections_.emplace(connections_.end(), socket, limits_.timeout);
    try {
      if (has_room) std::thread{[this, client] { serve(client); }}.detach();
      if (has_room) return true;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): no thread means no room
    }
    constexpr std::string_view busy =
        "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nContent-Length: "
        "37\r\nRetry-After: 1\r\n"
        "Connection: close\r\n\r\n{\"error\":\"every connection is busy\"}\n";
    ::send(socket, busy.data(), busy.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    ::recv(socket, nullptr, 1_MiB, MSG_TRUNC | MSG_DONTWAIT);
    handlers_.observe("", 503, 0);
    connections_.erase(client);
    return false;
  }

  bool evict_slowest() {
    const auto slowest = std::ranges::min_element(connections_, {}, &connection::waiting_since);
    if (slowest->waiting_since() == connection::clock::time_point::max()) return false;
    slowest->evict();
    return true;
  }

  /// Version 0.17 added the addresses.
  template <class Stream>
  bool process(Stream& client, bool& is_last) {
    if constexpr (requires { process_request(client, false, is_last, simplify); }) {
      return process_request(client, false, is_last, simplify);
    } else {
      return process_request(client, "", 0, "", 0, false, is_last, simplify);
    }
  }

  void serve(std::list<connection>::iterator client) {
    current = &*client;
    try {
      for (bool is_last = false; !is_last && client->await_request(stop_.get());) {
        if (!process(*client, is_last) || !client->reusable) is_last = true;
        client->wait_from_now();
        is_last |= !client->flush();
        if (!client->reusable) client->linger();
      }
    } catch (const std::exception&) {
      client->evict();
    }
    const std::scoped_lock lock{mutex_};
    connections_.erase(client);
    all_closed_.notify_all();
  }

  http_limits limits_;
  http_handlers handlers_;
  io::detail::descriptor stop_;
  std::atomic<bool> stopping_ = false;
  int port_ = -1;
  std::thread listener_;
  std::mutex mutex_;
  std::condition_variable all_closed_;
  std::list<connection> connections_;
};

http_server::http_server(const std::string& host, int port, const http_limits& limits, http_handlers handlers)
    : engine_(std::make_unique<engine>(host, port, limits, std::move(handlers))) {}

http_server::~http_server() = default;

int http_server::port() const { return engine_->port(); }

bool is_loopback(const std::string& host) {
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), nullptr, nullptr, &found); code != 0)
    throw invalid_argument{detail::concat("--host ", host, ": ", ::gai_strerror(code))};
  bool all = true;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    all &= each->ai_family == AF_INET
               ? ntohl(reinterpret_cast<const sockaddr_in*>(each->ai_addr)->sin_addr.s_addr) >> 24U ==
                     IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(each->ai_addr)->sin6_addr);
  }
  ::freeaddrinfo(found);
  return all;
}

}  // namespace gpuml::cli
