#pragma once

// What sdk_cost looks for in a peer's plug-in.
extern "C" {
__attribute__((visibility("default"))) const char* peer_name();
__attribute__((visibility("default"))) void peer_scopes(int count);
}
