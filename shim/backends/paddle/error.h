/* Makes a short message and a status of one of Paddle's exceptions.

   Its text is "(Kind) cause", or else tracebacks and then "KindError: cause". Either goes on
   with a hint, the place in Paddle's source and the operator. */
#ifndef TENON_PADDLE_ERROR_H
#define TENON_PADDLE_ERROR_H

#include <sstream>

#include "../cxx.h"

class PaddleError {
  std::string kind, cause, operation;

  /* Empty if either is absent. */
  static std::string between(const std::string &text, const std::string &before, const std::string &after) {
    size_t start = text.rfind(before);
    size_t end = start == text.npos ? start : text.find(after, start += before.size());
    return end == text.npos ? "" : text.substr(start, end - start);
  }

  static std::string on_one_line(const std::string &text) {
    std::istringstream words(text);
    std::string line;
    for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
    return line;
  }

  bool says(const char *words) const { return cause.find(words) != cause.npos; }

  Failure failure(tenon_status usual) const {
    /* In a Paddle 3 program, every operator has one of two names. */
    bool is_named = !operation.empty() && operation.find("_kernel.") == operation.npos;
    std::string message = is_named ? "Paddle's operator " + quoted(operation) + " says: " + cause : cause;
    if (kind == "ResourceExhausted") return {TENON_OUT_OF_MEMORY, message};
    return {kind == "Unimplemented" || says("not registered") ? TENON_UNSUPPORTED : usual, message};
  }

public:
  explicit PaddleError(const std::string &text)
      : cause(on_one_line(text)), operation(between(text, "[operator < ", " > error]")) {
    size_t summary = cause.rfind("Error Message Summary:"), start = cause.npos;
    for (std::string known : {"InvalidArgument", "NotFound", "OutOfRange", "AlreadyExists",
                              "ResourceExhausted", "PreconditionNotMet", "PermissionDenied", "Unimplemented",
                              "Unavailable", "Fatal", "External", "InvalidType"})
      for (const std::string &mark : {"(" + known + ") ", known + "Error: "})
        if (size_t at = cause.find(mark, summary == cause.npos ? 0 : summary);
            at != cause.npos && at + mark.size() < start) {
          start = at + mark.size();
          kind = known;
        }
    if (!kind.empty()) cause.erase(0, start);
    for (const char *tail : {" [Hint: ", " (at ", " [operator < "})
      if (size_t at = cause.find(tail); at != cause.npos) cause.erase(at);
  }

  Failure of_load() const { return failure(TENON_INVALID_MODEL); }

  /* oneDNN's exceptions say what it "could not" do, and Paddle 3 loses even that. */
  bool is_from_onednn() const {
    return kind.empty() && (cause == "std::exception" || cause.rfind("could not ", 0) == 0);
  }

  Failure of_run() const {
    if (is_from_onednn())
      return {TENON_INVALID_ARGUMENT,
              "oneDNN refused the shapes that these inputs give an operator. With paddle.oneDnn false, "
              "Paddle takes them or says why it cannot"};
    bool is_refusal = kind == "InvalidArgument" || kind == "OutOfRange" || says("meta data must be valid");
    return failure(is_refusal ? TENON_INVALID_ARGUMENT : TENON_BACKEND_FAILED);
  }
};

#endif
