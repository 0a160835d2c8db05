#include "client/cli/invocation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>

#include "client/cli/files.h"
#include "client/cli/pairing.h"
#include "client/cli/spelling.h"
#include "client/cli/summary_text.h"
#include "engine/io/formats.h"
#include "proto/fields.h"
#include "proto/tokens.h"

namespace gibbs::cli {
namespace {

constexpr int kUsageError = 2;
// Groups of --help, which lists them in the order of their first options.
constexpr const char* kUsual = "Usual options";
constexpr const char* kMore = "More options of this job";
constexpr const char* kCommon = "Options of every job";

// The text of the options, kept until the whole command line has been parsed.
struct Arguments {
  struct Field {
    FieldFlag flag;
    CLI::Option* option;
    bool positional;
  };
  std::vector<Field> fields;
  std::string spec;
  std::vector<std::string> spec_inputs;
  std::string spec_solver;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
  std::string token_file;
};

// A positional one takes any number of files if it is the `last`.
CLI::Option* AddField(CLI::App& command, const FieldFlag& flag, Arguments& arguments,
                      bool positional = false, bool last = false) {
  const std::string name = positional ? absl::AsciiStrToUpper(flag.Name()) : "--" + flag.Name();
  CLI::Option* option =
      flag.IsSwitch()
          ? command.add_flag(name)->description(flag.Help())
          : command.add_option(name)->description(flag.Help())->type_name(flag.Placeholder());
  if (last || flag.TakesManyFiles()) option->expected(1, -1)->allow_extra_args()->take_all();
  arguments.fields.push_back({flag, option, positional});
  return option;
}

void AddOutput(CLI::App& command, const std::string& name, std::string& path,
               const std::string& help) {
  if (command.get_option_no_throw(name) != nullptr) return;
  command.add_option(name, path, help)->type_name("FILE")->group("Outputs");
}

void AddMainOutputs(CLI::App& command, Destinations& to) {
  AddOutput(
      command, "-o,--output", to.outputs[v1::OUTPUT_KIND_UNSPECIFIED],
      absl::StrCat("The result, as ", io::OutputExtensions(), "; or a FOLDER/, for a batch."));
  AddOutput(command, "--trace", to.trace, "Every measurement of the energy, as CSV.");
  AddOutput(command, "--report", to.report,
            "A web page with pictures, plots and the spec that repeats the run.");
}

void AddOutputs(CLI::App& command, const JobCommand& job, Destinations& to) {
  for (const v1::OutputKind kind : job.other_outputs) {
    AddOutput(command, "--" + api::ShortName(kind), to.outputs[kind],
              CommentOn(*v1::OutputKind_descriptor()->FindValueByNumber(kind)));
  }
  if (job.name == "label")
    AddOutput(command, "--save-model", to.model,
              "The classes of a label job as JSON, for --model.");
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
  for (const FieldFlag& flag : FlagsOf("options"))
    AddField(command, flag, arguments)->group(flag.Name() == "effort" ? kUsual : kCommon);
  command
      .add_option("--deadline", invocation.deadline_seconds,
                  "Fail a job that has not ended after so many seconds, waiting included. Default: "
                  "no limit.")
      ->type_name("X")
      ->check(CLI::Range(1e-3, 1e9))
      ->group(kCommon);
  command.add_flag("-q,--quiet", invocation.quiet, "Print no progress.")->group(kCommon);
  AddServerOptions(command, invocation, arguments);
  command.get_option("--json")->group(kCommon);
  if (invocation.action == Invocation::Action::kCompare) {
    command.add_option("--solvers", invocation.solvers, "Those to compare. Default: all that fit.")
        ->type_name("NAME,NAME...")
        ->delimiter(',')
        ->allow_extra_args(false);
    return;
  }
  command
      .add_option("--format", invocation.batch.format,
                  "The results' extension. Default: by the job and each input.")
      ->type_name("png|tif|...")
      ->group("Batches");
  command
      .add_option("--parallel", invocation.batch.parallel,
                  "Jobs in flight. Default: twice what the servers run at once.")
      ->type_name("N")
      ->check(CLI::Range(1, 512))
      ->group("Batches");
}

// A folder may stand for all of a command's files.
void RequireInputs(const Arguments& arguments) {
  for (const auto& [flag, option, positional] : arguments.fields) {
    if (!positional) continue;
    if (option->empty()) throw CLI::RequiredError(option->get_name());
    if (NamesFolder(option->results()[0])) return;
  }
}

void AddJob(CLI::App& command, const JobCommand& job, Invocation& invocation,
            Arguments& arguments) {
  invocation.command = &job;
  v1::Job::GetReflection()->MutableMessage(&invocation.task.job,
                                           v1::Job::descriptor()->FindFieldByName(job.job()));
  if (job.variant.prepare != nullptr) job.variant.prepare(invocation.task.job);
  command.footer("Example: " + job.example);
  command.get_help_ptr()->group(kUsual);
  std::vector<FieldFlag> more;
  for (const FieldFlag& flag : FlagsOf(job.job())) {
    const auto among = [&](const std::vector<std::string>& names) {
      return std::ranges::count(names, flag.Name()) > 0;
    };
    if (among(job.positional)) {
      AddField(command, flag, arguments, true, job.positional.back() == flag.Name())->group(kUsual);
    } else if (among(job.usual)) {
      AddField(command, flag, arguments)->group(kUsual)->required(among(job.variant.required));
    } else {
      more.push_back(flag);
    }
  }
  AddMainOutputs(command, invocation.task.to);
  AddOutputs(command, job, invocation.task.to);
  for (const FieldFlag& flag : more) AddField(command, flag, arguments)->group(kMore);
  AddJobOptions(command, invocation, arguments);
  command.callback([&arguments] { RequireInputs(arguments); });
}

void AddRun(CLI::App& run, Invocation& invocation, Arguments& arguments) {
  run.footer("Example: gibbs run --spec job.txtpb noisy.png -o clean.png");
  run.add_option("--spec", arguments.spec, "A gibbs.v1.Job in protobuf text or JSON.")
      ->type_name("FILE")
      ->required();
  run.add_option("INPUTS", arguments.spec_inputs,
                 "Files, as the job's own command takes them, or as FIELD=FILE.");
  run.add_option("--solver", arguments.spec_solver, "Replaces the spec's solver.")
      ->type_name("NAME");
  AddMainOutputs(run, invocation.task.to);
  for (const JobCommand& job : JobCommands()) AddOutputs(run, job, invocation.task.to);
  AddJobOptions(run, invocation, arguments);
}

// A command gets its options only once it is named, which halves the time to parse.
template <class Fill>
void AddCommand(CLI::App& parent, const std::string& name, const std::string& help, Fill fill) {
  CLI::App* command = parent.add_subcommand(name, help);
  command->preparse_callback([=](size_t /*arguments*/) { fill(*command); });
}

void AddJobs(CLI::App& parent, Invocation& invocation, Arguments& arguments) {
  for (const JobCommand& job : JobCommands()) {
    AddCommand(parent, job.name,
               job.variant.help.empty()
                   ? CommentOn(*v1::Job::descriptor()->FindFieldByName(job.job()))
                   : job.variant.help,
               [&](CLI::App& command) { AddJob(command, job, invocation, arguments); });
  }
  AddCommand(parent, "run", "Run any job from a spec file.",
             [&](CLI::App& command) { AddRun(command, invocation, arguments); });
}

void AddCommands(CLI::App& app, Invocation& invocation, Arguments& arguments) {
  AddJobs(app, invocation, arguments);
  AddCommand(app, "compare", "Run several solvers on one problem.", [&](CLI::App& command) {
    invocation.action = Invocation::Action::kCompare;
    command.footer(
        "Example: gibbs compare denoise noisy.png --prior tv --solvers primal-dual,admm,fista "
        "--report solvers.html");
    AddJobs(command, invocation, arguments);
  });
  const auto query = [&](Invocation::Action action) {
    return [&, action](CLI::App& command) {
      invocation.action = action;
      AddServerOptions(command, invocation, arguments);
    };
  };
  AddCommand(app, "health", "Check that the service is serving.",
             query(Invocation::Action::kHealth));
  AddCommand(app, "info", "Show the service's version, threads and limits.",
             query(Invocation::Action::kInfo));
}

CLI::App& Innermost(CLI::App& app) {
  return app.get_subcommands().empty() ? app : Innermost(*app.get_subcommands().front());
}

bool HasCommands(CLI::App& app) { return !app.get_subcommands(nullptr).empty(); }

// For a mistyped command or option, the nearest one, or else all.
std::optional<std::string> ExplainUnknown(CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return std::nullopt;
  CLI::App& command = Innermost(app);
  const bool wants_command = HasCommands(command) && !unknown[0].starts_with('-');
  std::vector<std::string> names;
  for (const CLI::App* each : command.get_subcommands(nullptr)) names.push_back(each->get_name());
  for (const CLI::Option* option : command.get_options()) {
    if (!wants_command && option->nonpositional()) names.push_back(option->get_name());
  }
  const std::optional<std::string> nearest =
      NearestName(unknown[0].substr(0, unknown[0].find('=')), names);
  return absl::StrCat(Printable(unknown[0]), " is not ", wants_command ? "a command" : "an option",
                      " of ", command.get_name(),
                      nearest ? absl::StrCat("; did you mean ", *nearest, "?")
                              : ", which takes " + absl::StrJoin(names, ", "));
}

absl::Status LoadSpec(const Arguments& arguments, Invocation& invocation) {
  Task& task = invocation.task;
  GIBBS_RETURN_IF_ERROR(ReadMessage(arguments.spec, task.job));
  task.sources["spec"] = arguments.spec;
  const auto command = std::ranges::find(JobCommands(), api::KindName(task.job), &JobCommand::name);
  GIBBS_REQUIRE(command != JobCommands().end(), arguments.spec,
                ": it names no job, such as denoise {}");
  invocation.command = &*command;
  for (const std::string& input : arguments.spec_inputs) {
    const size_t equals = input.find('=');
    const auto flag = equals == std::string::npos
                          ? std::nullopt
                          : FindFlag(command->name, input.substr(0, equals));
    if (!flag) invocation.inputs.push_back(input);
    if (flag)
      GIBBS_RETURN_IF_ERROR(ApplyFlag(*flag, input.substr(equals + 1), task.job, task.sources));
  }
  return arguments.spec_solver.empty() ? absl::OkStatus() : task.SetSolver(arguments.spec_solver);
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
    invocation.task.sources[path] = path;  // So that no output replaces it.
  }
  if (server.token.empty()) return absl::OkStatus();
  GIBBS_ASSIGN_OR_RETURN(const std::vector<api::NamedToken> tokens,
                         Prefixed(arguments.token_file + ": ", api::ParseTokens(server.token)));
  server.token = tokens[0].token;
  return absl::OkStatus();
}

absl::Status BuildTask(const Arguments& arguments, Invocation& invocation) {
  if (!arguments.spec.empty()) GIBBS_RETURN_IF_ERROR(LoadSpec(arguments, invocation));
  Task& task = invocation.task;
  for (const auto& [flag, option, positional] : arguments.fields) {
    for (const std::string& text : option->results()) {
      if (positional) invocation.inputs.push_back(text);
      if (!positional) GIBBS_RETURN_IF_ERROR(ApplyFlag(flag, text, task.job, task.sources));
    }
  }
  std::erase_if(task.to.outputs, [](const auto& entry) { return entry.second.empty(); });
  GIBBS_REQUIRE(task.to.model.empty() || task.job.has_label(),
                "--save-model: only a label job has a model");
  const bool from_folder = std::ranges::any_of(invocation.inputs, NamesFolder);
  GIBBS_ASSIGN_OR_RETURN(invocation.inputs, invocation.command->batching == Batching::kPairs
                                                ? ListPairs(invocation.inputs)
                                                : ListFiles(invocation.inputs));
  if (invocation.action == Invocation::Action::kCompare) return absl::OkStatus();
  // Several files for a label job are more likely its bands.
  const bool many =
      from_folder ||
      (invocation.inputs.size() > invocation.command->positional.size() && !task.job.has_label());
  for (auto& [kind, path] : task.to.outputs) {
    if (many && io::ExtensionOf(path).empty() && !NamesFolder(path)) path += '/';
  }
  const std::vector<std::string> paths = task.to.Paths();
  const bool dry = task.job.options().dry_run();
  GIBBS_REQUIRE(!dry || std::ranges::none_of(paths, NamesFolder),
                "--dry-run: it takes one job, not a batch");
  GIBBS_REQUIRE(invocation.json || dry || !paths.empty(), "name a file for the result with -o");
  if (std::ranges::any_of(paths, NamesFolder)) invocation.action = Invocation::Action::kBatch;
  GIBBS_REQUIRE(
      invocation.action == Invocation::Action::kBatch || invocation.batch.format.empty(),
      "--format: it applies to a batch, with -o FOLDER/; a file's extension sets its format");
  return absl::OkStatus();
}

}  // namespace

bool WantsJson(int argc, const char* const* argv) {
  const auto* end = std::find(argv, argv + argc, std::string_view("--"));
  return std::find(argv, end, std::string_view("--json")) != end;
}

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
    const std::optional<std::string> unknown =
        error.get_exit_code() != 0 ? ExplainUnknown(app) : std::nullopt;
    if (unknown) std::cerr << "gibbs: " << *unknown << "\n";
    if (!unknown && app.exit(error) == 0) return 0;
    if (WantsJson(argc, argv))
      std::cout << ErrorJson(Invalid(unknown.value_or(error.what()))) << "\n";
    return kUsageError;
  }
  if (HasCommands(Innermost(app))) {
    std::cerr << app.help();
    return kUsageError;
  }
  GIBBS_RETURN_IF_ERROR(LoadCredentials(arguments, invocation));
  if (invocation.action != Invocation::Action::kHealth &&
      invocation.action != Invocation::Action::kInfo)
    GIBBS_RETURN_IF_ERROR(BuildTask(arguments, invocation));
  return invocation;
}

}  // namespace gibbs::cli
