// The command line: its grammar and help, and how an error becomes an exit status.

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <new>

#include "api/backends.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "formats/text.hpp"
#include "ops/operators.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::cli {
namespace {

constexpr const char* hidden = "";

CLI::Option* add_text(CLI::App& command, const char* flag, const char* kind, std::string& value,
                      const std::string& help) {
  return command.add_option(flag, value, help)->type_name(kind);
}

/// A flag that may be given many times, with one value each.
CLI::Option* add_repeated(CLI::App& command, const char* flag, const char* kind,
                          std::vector<std::string>& values, const char* help) {
  return command.add_option(flag, values, help)->type_name(kind)->allow_extra_args(false);
}

void add_device_flags(CLI::App& command, DeviceArguments& where, const std::string& by_default) {
  const char* group = "DEVICE";
  add_text(
      command, "--backend", "B", where.backend,
      fmt::format("One of {}; by default, {}", fmt::join(api::backend_names(), ", "), by_default))
      ->group(group);
  add_text(command, "--adapter", "A", where.adapter,
           "A WebGPU adapter's number in 'upsweep devices', or part of its name")
      ->group(group);
  add_text(command, "--features", "F", where.features,
           "all, or none: WebGPU without optional features")
      ->group(group);
  add_text(command, "--limits", "L", where.limits,
           "adapter, or default: the limits that every WebGPU device has")
      ->group(group);
  command.add_option("--threads", where.threads, "CPU threads; by default, one for each core")
      ->type_name("N")
      ->group(group);
  add_repeated(command, "--tune", "KEY=VALUE,...", where.tunings, "")->group(hidden);
}

/// How the help shows a setting's value. Null for a switch, which is a bool that is off by default.
struct ValueName {
  using S = ops::Settings;
  const char* operator()(bool S::* field) const { return S().*field ? "0|1" : nullptr; }
  const char* operator()(std::int64_t S::*) const { return "N"; }
  const char* operator()(std::vector<std::int64_t> S::*) const { return "A,B"; }
  const char* operator()(Reduction S::*) const { return "R"; }
  const char* operator()(Order S::*) const { return "O"; }
  const char* operator()(std::optional<DType> S::*) const { return "T"; }
};

void add_operator(CLI::App& command, OperatorArguments& op, const char* dtype_help) {
  std::string names;
  for (const ops::Operator& known : ops::operators()) {
    names.append(names.empty() ? "" : ", ").append(known.name);
  }
  add_text(command, "OP", "", op.name, names)->required();
  add_text(command, "--dtype", "T", op.dtype, dtype_help);
  for (const ops::Setting& setting : ops::setting_table) {
    const std::string name(setting.name);
    std::string flag = "--" + name;
    std::ranges::replace(flag, '_', '-');
    const char* value_name = std::visit(ValueName(), setting.field);
    CLI::Option* option = value_name != nullptr ? command.add_option(flag)->type_name(value_name)
                                                : command.add_flag(flag);
    option->description(std::string(setting.help))->group("SETTINGS");
    option->each([&op, name](const std::string& value) { op.settings[name] = value; });
  }
}

void add_case_flags(CLI::App& command, CaseArguments& cases) {
  add_text(command, "--op", "OP", cases.op,
           "The operator of files that name none; other operators' cases are left out");
  add_repeated(command, "--filter", "TEXT", cases.filters,
               "Only cases whose name holds this text; repeat it for more");
  add_text(command, "--order", "O", cases.order,
           fmt::format("{}, for every case", fmt::join(ops::order_names, " or ")));
}

struct Arguments {
  DeviceArguments where;
  RunArguments run;
  CaseArguments test;
  BenchArguments bench;
  ExplainArguments explain;
};

void add_run(CLI::App& app, Arguments& all) {
  CLI::App& command = *app.add_subcommand("run", "Run an operator on .npy files or literals");
  add_operator(command, all.run.op,
               "The type of literals; by default a file's, or else bool, int64 or float32");
  command
      .add_option("INPUT", all.run.inputs,
                  "A .npy file, or a literal such as '[[1,2],[3,4]]'. Any offsets come last")
      ->type_name("")
      ->transform(
          [](const std::string& text) { return text.substr(text.starts_with(" [") ? 1 : 0); });
  add_repeated(command, "-o,--output", "OUT.npy", all.run.outputs,
               "One for each output, or - for standard output; with none, they are printed");
  add_device_flags(command, all.where, "cpu");
  command.footer("Example: upsweep run CumSum '[[1,2,3],[4,5,6]]' --axis 1");
}

void add_test(CLI::App& app, Arguments& all) {
  CLI::App& command = *app.add_subcommand("test", "Run conformance cases");
  command
      .add_option("PATH", all.test.paths, "A case file, or a directory of .json and .jsonc files")
      ->type_name("")
      ->required();
  add_case_flags(command, all.test);
  add_device_flags(command, all.where, "both cpu and webgpu");
  command.footer("Example: upsweep test tests/cases --backend webgpu");
}

void add_bench(CLI::App& app, Arguments& all) {
  CLI::App& command =
      *app.add_subcommand("bench", "Check and time workloads against the speed of a copy");
  BenchArguments& bench = all.bench;
  command.add_option("FILE", bench.cases.paths, "A file of workloads")->type_name("");
  add_case_flags(command, bench.cases);
  add_text(command, "--json", "OUT", bench.json,
           "Also save the results as JSON; - is standard output");
  CLI::Option* sweep = add_text(command, "--sweep", "FAMILY", bench.sweep,
                                "In place of files, seeded workloads of scan, reduce or scatter");
  constexpr int most_workloads = 100000;
  command.add_option("--count", bench.count, "The most workloads in the sweep (default 400)")
      ->check(CLI::Range(1, most_workloads).description(""))
      ->type_name("N")
      ->needs(sweep);
  command.add_option("--seed", bench.seed, "The sweep's seed (default 1)")
      ->type_name("N")
      ->needs(sweep);
  command.add_flag("--no-check", bench.no_check)->group(hidden);
  add_device_flags(command, all.where, "a GPU if there is one, else cpu");
  command.footer("Example: upsweep bench bench/families.json --filter reduce");
}

void add_explain(CLI::App& app, Arguments& all) {
  CLI::App& command = *app.add_subcommand("explain", "Show the variant that a call gets, and why");
  ExplainArguments& explain = all.explain;
  add_operator(command, explain.op, "The element type (default float32)");
  add_text(command, "--shape", "A,B", explain.shape, "Of x, scan_input, b or data")->required();
  add_text(command, "--indices-shape", "A,B", explain.indices_shape,
           "Of a scatter's indices; by default, all of data is updated");
  add_text(command, "--indices-dtype", "T", explain.indices_dtype,
           "Of indices or offsets (default int64)");
  command.add_option("--segments", explain.segments, "How many segments the offsets mark")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 62).description(""))
      ->type_name("N");
  add_text(command, "--strides", "A,B", explain.strides,
           "Of that input, in elements; by default, row-major");
  command.add_flag("--wgsl", explain.wgsl, "Also print the shaders");
  add_device_flags(command, all.where, "webgpu");
  command.footer("Example: upsweep explain CumSum --shape 4096,16384 --axis 0");
}

/// The arguments as the parser takes them, which is backwards.
std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  const bool takes_literals = !words.empty() && formats::folded(words[0]) == "run";
  for (std::string& word : words) {
    // CLI11 has a syntax of its own for lists, which a leading space keeps away from literals.
    if (takes_literals && word.starts_with('[') && word.ends_with(']')) word.insert(0, " ");
    if (word.starts_with("--")) {
      std::replace(word.begin(), std::ranges::find(word, '='), '_', '-');
    }
  }
  std::ranges::reverse(words);
  return words;
}

/// Throws for an argument that the parser could not place, and suggests what may have been meant.
void refuse_extras(const CLI::App& app) {
  const std::vector<CLI::App*> used = app.get_subcommands();
  const CLI::App& command = used.empty() ? app : *used.front();
  const std::vector<std::string> extras = command.remaining();
  if (extras.empty()) return;
  const bool is_flag = extras[0].starts_with('-');
  std::vector<std::string> names;
  if (is_flag) {
    for (const CLI::Option* option : command.get_options()) {
      if (option->nonpositional() && !option->get_group().empty())
        names.push_back(option->get_name());
    }
  } else {
    for (const CLI::App* other : command.get_subcommands({})) names.push_back(other->get_name());
  }
  if (names.empty()) return;
  formats::choose(is_flag ? "option" : "command", extras[0].substr(0, extras[0].find('=')),
                  std::vector<std::string_view>(names.begin(), names.end()));
}

Status dispatch(int argc, char** argv) {
  CLI::App app("ONNX scan, scatter and reduce operators on any GPU or CPU.", "upsweep");
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  app.ignore_case()->option_defaults()->ignore_case();
  app.set_version_flag("--version", "upsweep " + std::string(version()));
  Arguments all;
  add_run(app, all);
  add_test(app, all);
  add_bench(app, all);
  add_explain(app, all);
  app.add_subcommand("devices", "List the CPU and the GPUs");
  app.require_subcommand(1);
  app.footer("Exit status: 0, 1 (a case or the run failed) or 2 (bad usage or input).");

  try {
    app.parse(words_of(argc, argv));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::success;
  } catch (const CLI::ParseError& error) {
    refuse_extras(app);
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    note(std::string(error.what()) + "; see 'upsweep " + command + "--help'");
    return Status::bad_input;
  }

  if (app.got_subcommand("run")) return run(all.run, all.where);
  if (app.got_subcommand("test")) return test(all.test, all.where);
  if (app.got_subcommand("bench")) return bench(all.bench, all.where);
  if (app.got_subcommand("explain")) return explain(all.explain, all.where);
  return devices();
}

Status guarded_dispatch(int argc, char** argv) {
  try {
    const Status status = dispatch(argc, argv);
    finish_output();
    return status;
  } catch (const Error& error) {
    note(error.what());
    const ErrorCode code = error.code();
    if (code == ErrorCode::invalid_argument || code == ErrorCode::index_out_of_range) {
      return Status::bad_input;
    }
  } catch (const std::bad_alloc&) {
    note("out of host memory");
  } catch (const std::exception& error) {
    note(error.what());
  }
  return Status::failure;
}

}  // namespace
}  // namespace upsweep::cli

int main(int argc, char** argv) {
#ifdef SIGXFSZ
  // A limit on file size is then an error to clean up after, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
#endif
  return static_cast<int>(upsweep::cli::guarded_dispatch(argc, argv));
}
