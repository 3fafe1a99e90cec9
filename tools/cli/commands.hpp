#pragma once

// Each subcommand and its arguments. main.cpp fills them in, and alone includes the parser.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace upsweep::cli {

enum class Status : std::uint8_t { success = 0, failure = 1, bad_input = 2 };

/// An empty string is a flag that was not given.
struct DeviceArguments {
  std::string backend;
  std::string adapter;
  std::string features;
  std::string limits;
  int threads = 0;
  /// Each is "key=value,key=value", for `api::tune`.
  std::vector<std::string> tunings;
};

struct OperatorArguments {
  std::string name;
  std::map<std::string, std::string> settings;
  std::string dtype;
};

struct RunArguments {
  OperatorArguments op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct CaseArguments {
  std::vector<std::string> paths;
  std::string op;
  std::vector<std::string> filters;
  std::string order;
};

struct BenchArguments {
  CaseArguments cases;
  std::string json;
  std::string sweep;
  int count = 400;
  std::int64_t seed = 1;
  bool no_check = false;
};

struct ExplainArguments {
  OperatorArguments op;
  std::string shape;
  std::string indices_shape;
  std::string indices_dtype = "int64";
  std::string strides;
  std::optional<std::int64_t> segments;
  bool wgsl = false;
};

Status run(const RunArguments& arguments, const DeviceArguments& where);
Status test(const CaseArguments& arguments, const DeviceArguments& where);
Status bench(const BenchArguments& arguments, const DeviceArguments& where);
Status explain(const ExplainArguments& arguments, const DeviceArguments& where);
Status devices();

}  // namespace upsweep::cli
