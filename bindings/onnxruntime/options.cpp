#include "options.hpp"

#include <sstream>

#include "nodes.hpp"
#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

std::optional<std::string> entry(const Ort::ConstSessionOptions& session, const std::string& key) {
  if (!session.HasConfigEntry(key.c_str())) return std::nullopt;
  return session.GetConfigEntry(key.c_str());
}

/// The runtime files a provider's options among the session's, under this prefix.
std::optional<std::string> option(const Ort::ConstSessionOptions& session, const char* name) {
  return entry(session, std::string("ep.upsweepexecutionprovider.") + name);
}

[[noreturn]] void refuse(const std::string& what, const std::string& value, const char* wanted) {
  throw Error(ErrorCode::invalid_argument,
              "Upsweep's " + what + " is '" + value + "', but must be " + wanted);
}

Order parse_order(const std::string& name) {
  if (name == "parallel") return Order::parallel;
  if (name == "serial") return Order::serial;
  refuse("order", name, "parallel or serial");
}

bool parse_fuse(const std::string& value) {
  if (value != "0" && value != "1") refuse("fuse", value, "0 or 1");
  return value == "1";
}

std::vector<const ops::Operator*> parse_operators(const std::string& list) {
  std::vector<const ops::Operator*> operators;
  std::istringstream names(list);
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    name.erase(name.find_last_not_of(' ') + 1);
    operators.push_back(find_operator(name));
    if (operators.back() == nullptr) {
      refuse("operator", name,
             "CumSum, CumProd, Scan, ScatterElements, ScatterND, ArgMax, ArgMin or a reduction");
    }
  }
  return operators;
}

}  // namespace

Options read_options(const Ort::ConstSessionOptions& session) {
  const std::optional<std::string> operators = option(session, "operators");
  const bool fuse = parse_fuse(option(session, "fuse").value_or("0"));
  return {.order = parse_order(option(session, "order").value_or("parallel")),
          .operators = operators ? parse_operators(*operators) : onnx_operators(),
          .report = option(session, "report"),
          .may_fuse = fuse && entry(session, "ep.context_enable") != "1",
          .may_leave = entry(session, "session.disable_cpu_ep_fallback") != "1"};
}

bool is_enabled(const Ort::ConstSessionOptions& session) {
  return option(session, "order").has_value();
}

}  // namespace upsweep::ort
