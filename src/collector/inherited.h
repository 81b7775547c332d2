#pragma once

// What opline was started with. It needs some of that changed, and a recorded program must not.
namespace opline {

// Call it first. It keeps descriptors 0 to 2 from being given to our files if they are closed, and
// sees that children can be waited for, and that a limit on file size only makes a write fail.
void PrepareOwnProcess();
// In a child, before exec.
void RestoreInheritedSignals();
// Once the program has them. If we held them too, its closing one would not be seen at the other
// end. Standard error stays, for the report.
void LetGoOfInheritedDescriptors();

}  // namespace opline
