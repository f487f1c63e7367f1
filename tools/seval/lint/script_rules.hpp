// The rules for batch scripts.
#pragma once

#include "seval/readers/directives.hpp"
#include "seval/readers/shell.hpp"
#include "seval/readers/site.hpp"

namespace seval {

// `site` may be null.
void check_script(const SourcePtr& source, const Site* site, Findings& findings);

// Whether the text has an #SBATCH line that is meant for this script, and not for one that it writes.
bool has_own_directives(const SourcePtr& source);

// The values of one job's options, and which of them go together.
void check_job_options(const SlurmOptions& options, Findings& findings);

// What the commands of a shell script do with the job that its directives ask for.
void check_warning_signal(const ShellScript& script, const SlurmOptions& job, Findings& findings);
void check_steps(const SourcePtr& source, const ShellScript& script, const SlurmOptions& job, Findings& findings);

}  // namespace seval
