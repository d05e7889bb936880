/* Whether two measured runs of a program copied the same data back from the device. */
#pragma once

#include "report/compare/difference.h"
#include "report/profile/profile.h"

/* Adds the answer to `report`: sentences to its remarks, and the member "data" to its JSON. It reads the report's
 * on_cpu and on_gpu. The last two arguments are as for report_read. */
void agreement_judge(Profile *report, Tolerance tolerance, AddressLookUp *look_up, const char *own_folder);
