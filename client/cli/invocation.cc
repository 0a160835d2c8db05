#include "client/cli/invocation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "client/cli/files.h"
#include "client/cli/job_commands.h"
#include "proto/fields.h"
#include "proto/tokens.h"

namespace gibbs {
namespace {

constexpr int kUsageError = 2;

// The text of the options, kept until the whole command line has been parsed.
struct Arguments {
  struct Field {
    FieldFlag flag;
    CLI::Option* option;
  };
  std::vector<Field> fields;
  std::map<v1::OutputKind, std::string> outputs;
  std::string spec;
  std::vector<std::string> spec_inputs;
  std::string spec_solver;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
  std::string token_file;
};

void AddField(CLI::App& command, const FieldFlag& flag, bool positional, Arguments& arguments) {
  const std::string name = positional ? absl::AsciiStrToUpper(flag.Name()) : "--" + flag.Name();
  CLI::Option* option =
      flag.IsSwitch()
          ? command.add_flag(name)->description(flag.Help())
          : command.add_option(name)->description(flag.Help())->type_name(flag.Placeholder());
  if (flag.TakesManyFiles()) option->expected(1, -1)->allow_extra_args()->take_all();
  option->required(positional);
  arguments.fields.push_back({flag, option});
}

void AddOutput(CLI::App& command, v1::OutputKind kind, Arguments& arguments) {
  const std::string name = "--" + ShortName(kind);
  if (command.get_option_no_throw(name) != nullptr) return;
  command
      .add_option(name, arguments.outputs[kind],
                  CommentOn(*v1::OutputKind_descriptor()->FindValueByNumber(kind)))
      ->type_name("FILE")
      ->group("Outputs");
}

void AddServerOptions(CLI::App& command, Invocation& invocation, Arguments& arguments) {
  Connection& server = invocation.server;
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    command.add_option(name, value, help)->type_name(type)->group("Server");
  };
  add("--server", server.address, "HOST:PORT",
      "A running gibbsd, or replicas with commas between. Default: run in this process.");
  command
      .add_flag("--tls", server.tls,
                "Use TLS, trusting the system's authorities. The next four imply it.")
      ->group("Server");
  add("--tls-ca", arguments.authority_file, "FILE",
      "The authority that signed the server's certificate.");
  add("--tls-cert", arguments.certificate_file, "FILE", "This client's certificate.");
  add("--tls-key", arguments.key_file, "FILE", "Its private key.");
  add("--tls-name", server.server_name, "NAME",
      "The name in the server's certificate. Default: the host.");
  add("--token-file", arguments.token_file, "FILE",
      "Send its first token; only over TLS or to loopback.");
  add("--retry-seconds", server.retry_seconds, "X",
      "How long to retry while the server is busy. Default: 60.");
  command.add_flag("--json", invocation.json,
                   "Print only the summary on standard output, as JSON.");
}

void AddJobOptions(CLI::App& command, Invocation& invocation, Arguments& arguments) {
  for (const FieldFlag& flag : FlagsOf("options")) AddField(command, flag, false, arguments);
  AddServerOptions(command, invocation, arguments);
  command.add_flag("-q,--quiet", invocation.quiet, "Print no progress.");
  command
      .add_option("-o,--output", arguments.outputs[v1::OUTPUT_KIND_UNSPECIFIED],
                  "The result, as .png, .npy, .pfm or .flo.")
      ->type_name("FILE")
      ->group("Outputs");
  command.add_option("--trace", invocation.trace_path, "Every measurement of the energy, as CSV.")
      ->type_name("FILE")
      ->group("Outputs");
}

void AddCommands(CLI::App& app, Invocation& invocation, Arguments& arguments) {
  for (const JobCommand& job : JobCommands()) {
    CLI::App& command =
        *app.add_subcommand(job.name, CommentOn(*v1::Job::descriptor()->FindFieldByName(job.name)));
    command.footer("Example: " + job.example);
    for (const FieldFlag& flag : FlagsOf(job.name)) {
      AddField(command, flag, std::ranges::count(job.positional, flag.Name()) > 0, arguments);
    }
    AddJobOptions(command, invocation, arguments);
    for (const v1::OutputKind kind : job.other_outputs) AddOutput(command, kind, arguments);
  }

  CLI::App& run = *app.add_subcommand("run", "Run any job from a spec file.");
  run.footer("Example: gibbs run --spec job.txtpb noisy.png -o clean.png");
  run.add_option("--spec", arguments.spec, "A gibbs.v1.Job in protobuf text or JSON.")
      ->type_name("FILE")
      ->required();
  run.add_option("INPUTS", arguments.spec_inputs,
                 "Files, as the job's own command takes them, or as FIELD=FILE.");
  run.add_option("--solver", arguments.spec_solver, "Replaces the spec's solver.")
      ->type_name("NAME");
  AddJobOptions(run, invocation, arguments);
  for (const JobCommand& job : JobCommands()) {
    for (const v1::OutputKind kind : job.other_outputs) AddOutput(run, kind, arguments);
  }

  for (CLI::App* command : {app.get_subcommand("label"), &run}) {
    command
        ->add_option("--save-model", invocation.model_path,
                     "The classes of a label job as JSON, for --model.")
        ->type_name("FILE")
        ->group("Outputs");
  }

  AddServerOptions(*app.add_subcommand("health", "Check that the service is serving."), invocation,
                   arguments);
  AddServerOptions(*app.add_subcommand("info", "Show the service's version, threads and limits."),
                   invocation, arguments);
}

absl::Status LoadSpec(const Arguments& arguments, Invocation& invocation) {
  GIBBS_RETURN_IF_ERROR(ReadMessage(arguments.spec, invocation.job));
  invocation.sources["spec"] = arguments.spec;
  const auto command =
      std::ranges::find(JobCommands(), KindName(invocation.job), &JobCommand::name);
  GIBBS_REQUIRE(command != JobCommands().end(), arguments.spec,
                ": it names no job, such as denoise {}");
  const std::vector<FieldFlag> flags = FlagsOf(command->name);
  const auto find = [&flags](std::string name) {
    std::ranges::replace(name, '_', '-');
    return std::ranges::find(flags, name, &FieldFlag::Name);
  };
  size_t position = 0;
  for (const std::string& input : arguments.spec_inputs) {
    const size_t equals = input.find('=');
    auto flag = equals == std::string::npos ? flags.end() : find(input.substr(0, equals));
    const bool named = flag != flags.end();
    if (!named) {
      GIBBS_REQUIRE(position < command->positional.size(), "say which input ", input,
                    " is, as FIELD=FILE");
      flag = find(command->positional[position]);
      if (!flag->TakesManyFiles()) ++position;
    }
    GIBBS_RETURN_IF_ERROR(ApplyFlag(*flag, named ? input.substr(equals + 1) : input, invocation.job,
                                    invocation.sources));
  }
  if (arguments.spec_solver.empty()) return absl::OkStatus();

  return ApplyFlag(*find("solver"), arguments.spec_solver, invocation.job, invocation.sources);
}

absl::Status LoadCredentials(const Arguments& arguments, Invocation& invocation) {
  Connection& server = invocation.server;
  for (const auto& [path, text] : {std::pair(arguments.authority_file, &server.authority),
                                   {arguments.certificate_file, &server.certificate},
                                   {arguments.key_file, &server.private_key},
                                   {arguments.token_file, &server.token}}) {
    if (path.empty()) continue;
    GIBBS_ASSIGN_OR_RETURN(*text, ReadFile(path));
    GIBBS_REQUIRE(!text->empty(), path, " is empty");
    invocation.sources[path] = path;  // So that no output replaces it.
  }
  if (server.token.empty()) return absl::OkStatus();
  GIBBS_ASSIGN_OR_RETURN(const std::vector<NamedToken> tokens,
                         Prefixed(arguments.token_file + ": ", ParseTokens(server.token)));
  server.token = tokens[0].token;
  return absl::OkStatus();
}

absl::StatusOr<v1::Format> FormatOf(const std::string& path) {
  const std::string extension = std::filesystem::path(path).extension().string();
  v1::Format format = v1::FORMAT_UNSPECIFIED;
  v1::Format_Parse("FORMAT_" + absl::AsciiStrToUpper(absl::StripPrefix(extension, ".")), &format);
  GIBBS_REQUIRE(format != v1::FORMAT_UNSPECIFIED, "cannot tell a format from the name ", path,
                "; end it in .png, .npy, .pfm, .flo or .ply");
  return format;
}

absl::Status BuildJob(const Arguments& arguments, Invocation& invocation) {
  if (!arguments.spec.empty()) GIBBS_RETURN_IF_ERROR(LoadSpec(arguments, invocation));
  for (const auto& [flag, option] : arguments.fields) {
    for (const std::string& text : option->results()) {
      GIBBS_RETURN_IF_ERROR(ApplyFlag(flag, text, invocation.job, invocation.sources));
    }
  }
  GIBBS_REQUIRE(invocation.model_path.empty() || invocation.job.has_label(),
                "--save-model: only a label job has a model");
  invocation.job.clear_outputs();
  for (const auto& [kind, path] : arguments.outputs) {
    if (path.empty()) continue;
    GIBBS_ASSIGN_OR_RETURN(const v1::Format format, FormatOf(path));
    v1::OutputRequest& request = *invocation.job.add_outputs();
    request.set_kind(kind);
    request.set_format(format);
    invocation.output_paths.push_back(path);
  }
  std::vector<std::string> destinations = invocation.output_paths;
  for (const std::string& path : {invocation.trace_path, invocation.model_path}) {
    if (!path.empty()) destinations.push_back(path);
  }
  GIBBS_REQUIRE(invocation.json || !destinations.empty(), "name a file for the result with -o");
  std::vector<std::string> inputs;
  for (const auto& [field, path] : invocation.sources) inputs.push_back(path);
  return CheckDestinations(destinations, inputs);
}

}  // namespace

absl::StatusOr<std::variant<Invocation, int>> ParseCommandLine(int argc, const char* const* argv) {
  CLI::App app("Gibbs solves image problems by minimising an energy.", "gibbs");
  app.set_version_flag("--version", "gibbs " GIBBS_VERSION);
  app.require_subcommand(0, 1);
  Invocation invocation;
  Arguments arguments;
  AddServerOptions(app, invocation, arguments);
  AddCommands(app, invocation, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kUsageError;
  }
  GIBBS_RETURN_IF_ERROR(LoadCredentials(arguments, invocation));
  const std::string name = app.get_subcommands().front()->get_name();
  if (name == "health" || name == "info") {
    invocation.action = name == "health" ? Invocation::Action::kHealth : Invocation::Action::kInfo;
    return invocation;
  }
  if (const auto* kind = v1::Job::descriptor()->FindFieldByName(name)) {
    v1::Job::GetReflection()->MutableMessage(&invocation.job, kind);
  }
  GIBBS_RETURN_IF_ERROR(BuildJob(arguments, invocation));
  return invocation;
}

}  // namespace gibbs
