// One client's socket as a cpp-httplib stream, with a deadline and an allowance for each request.
#pragma once

#include <gpuml/io/detail/file.hpp>

#include <httplib.h>
#include <poll.h>

namespace gpuml::cli {

class connection final : public httplib::Stream {
 public:
  using clock = std::chrono::steady_clock;

  connection(int socket, std::chrono::milliseconds timeout) : socket_(socket), timeout_(timeout) {}

  /// Waits for a request's first byte, or for `stop` to be readable. Returns whether there is a request.
  bool await_request(int stop) {
    constexpr std::size_t header_bytes = 32_KiB;
    wait_from_now();
    if (next_ == end_ && !(wait_for(POLLIN, stop) && fill())) return false;
    wait_from_now();
    started_ = clock::now();
    allowance_ = header_bytes;
    reusable = false;
    return true;
  }

  /// Sends what has been written. Returns false if the client did not take it in time.
  bool flush() {
    for (std::string_view rest = output_; !rest.empty();) {
      const ssize_t count = ::send(socket(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (count < 0 && !(would_block() && wait_for(POLLOUT))) return false;
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
    output_.clear();
    return true;
  }

  /// Closing with input unread would reset the connection, and the client could lose the reply.
  void linger() {
    ::shutdown(socket(), SHUT_WR);
    deadline_ = clock::now() + std::chrono::seconds{1};
    while (clock::now() < deadline_ && fill()) {
    }
  }

  void allow(std::size_t bytes) { allowance_ = bytes; }
  void stop_waiting() { waiting_since_ = clock::time_point::max(); }

  void wait_from_now() {
    waiting_since_ = clock::now();
    deadline_ = clock::now() + timeout_;
  }

  /// The end of time while the server, and not the client, has the turn. Any thread may ask.
  [[nodiscard]] clock::time_point waiting_since() const { return waiting_since_; }

  /// Ends the connection from another thread.
  void evict() {
    stop_waiting();
    ::shutdown(socket(), SHUT_RDWR);
  }

  [[nodiscard]] bool is_late() const { return clock::now() >= deadline_; }
  [[nodiscard]] bool is_spent() const { return allowance_ == 0; }
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(clock::now() - started_).count();
  }

  /// Whether all of this request has been read, so that another can follow.
  bool reusable = false;

  ssize_t read(char* to, std::size_t size) override {
    if (allowance_ == 0 || (next_ == end_ && !(flush() && fill()))) return -1;
    size = std::min({size, end_ - next_, allowance_});
    std::memcpy(to, input_.data() + next_, size);
    next_ += size;
    allowance_ -= size;
    return static_cast<ssize_t>(size);
  }

  ssize_t write(const char* from, std::size_t size) override {
    output_.append(from, size);
    return static_cast<ssize_t>(size);
  }

  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return socket_.get(); }

 private:
  static bool would_block() { return errno == EAGAIN || errno == EINTR; }

  bool wait_for(short event, int stop = -1) {
    std::array<pollfd, 2> watched{{{socket(), event, 0}, {stop, POLLIN, 0}}};
    while (!is_late()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - clock::now());
      if (::poll(watched.data(), watched.size(), static_cast<int>(std::max<long>(left.count(), 0))) > 0)
        return watched[0].revents != 0;
    }
    return false;
  }

  bool fill() {
    ssize_t count = 0;
    while ((count = ::recv(socket(), input_.data(), input_.size(), MSG_DONTWAIT)) < 0 && would_block() &&
           wait_for(POLLIN)) {
    }
    next_ = 0;
    end_ = std::max<ssize_t>(count, 0);
    return count > 0;
  }

  io::detail::descriptor socket_;
  std::chrono::milliseconds timeout_;
  clock::time_point started_;
  clock::time_point deadline_;
  std::atomic<clock::time_point> waiting_since_{clock::now()};
  std::size_t allowance_ = 0;
  std::array<char, 16_KiB> input_{};
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  std::string output_;
};

}  // namespace gpuml::cli
