// The rules for evaluator and suite files.
#pragma once

#include "seval/readers/site.hpp"

namespace seval {

// `site` may be null.
void check_yaml(const SourcePtr& source, const Site* site, Findings& findings);

// Tells our files from other tools' without parsing them, since those may be templates that are not YAML yet.
bool may_be_our_yaml(const Source& source);

}  // namespace seval
