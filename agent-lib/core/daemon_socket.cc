#include "agent-lib/core/daemon_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace rocprofd::agent {

bool DaemonSocket::Connect(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // Looking first spares the application a descriptor that comes and goes every second.
  if (path.size() >= sizeof address.sun_path || access(path.c_str(), F_OK) != 0) return false;
  path.copy(address.sun_path, path.size());

  int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (fd >= 0 && fd <= STDERR_FILENO) {  // The application may print to these even if closed.
    const int low = fd;
    fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
  }
  struct stat about;
  if (fd < 0 || fstat(fd, &about) != 0 || !S_ISSOCK(about.st_mode)) return false;
  {
    const std::lock_guard lock(mutex_);
    device_ = about.st_dev;
    inode_ = about.st_ino;
    fd_ = fd;
  }
  // A blocking connect() gets in even if somebody keeps the daemon's backlog full. The timeout
  // bounds it, and every send is non-blocking.
  const timeval timeout{.tv_sec = 1};
  setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  if (connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return true;
  Close();
  return false;
}

void DaemonSocket::Close() {
  const std::lock_guard lock(mutex_);
  CloseInForkedChild();
}

void DaemonSocket::ShutDown() {
  const std::lock_guard lock(mutex_);
  if (IsStillOurs()) shutdown(fd_, SHUT_RDWR);
}

void DaemonSocket::CloseInForkedChild() {
  if (IsStillOurs()) close(fd_);
  fd_ = -1;
}

bool DaemonSocket::SendBytes(const void* bytes, size_t size) {
  const std::lock_guard lock(mutex_);
  return IsStillOurs() &&
         send(fd_, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT) == static_cast<ssize_t>(size);
}

// A Unix socket counts as writable while three quarters of its buffer are free.
bool DaemonSocket::AwaitRoom() {
  constexpr int kMaxWaitMs = 500;
  pollfd writable{.fd = fd_, .events = POLLOUT};
  return poll(&writable, 1, kMaxWaitMs) > 0;
}

DaemonSocket::Event DaemonSocket::Receive(int timeout_ms, int& passed_fd) {
  passed_fd = -1;
  pollfd readable{.fd = fd_, .events = POLLIN};
  const int ready = poll(&readable, 1, timeout_ms);
  if (!IsStillOurs()) return Event::kClosed;
  if (ready <= 0) return Event::kTimeout;

  iovec bytes{packet_, sizeof packet_};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof passed_fd)];
  msghdr message{
      .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t size = recvmsg(fd_, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Event::kTimeout;
  if (size <= 0) return Event::kClosed;
  if (const cmsghdr* first = CMSG_FIRSTHDR(&message); first && first->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&passed_fd, CMSG_DATA(first), sizeof passed_fd);
  }
  packet_size_ = size;
  return Event::kMessage;
}

bool DaemonSocket::IsStillOurs() const {
  struct stat about;
  return fd_ >= 0 && fstat(fd_, &about) == 0 && about.st_ino == inode_ && about.st_dev == device_;
}

}  // namespace rocprofd::agent
