---@meta gpu.system

--- The calls to the operating system that Lua lacks. As in `io`, a refusal is nil and a message.
local system = {}

--- The path of the running gpulua, for starting another.
---@return string
function system.executable() end

--- What a path names, following links.
---@param path string
---@return "file"|"directory"|"other"|nil kind
---@return string? problem
function system.kind(path) end

--- The absolute path of something that exists, with no links or dots in it.
---@param path string
---@return string? resolved
---@return string? problem
function system.real_path(path) end

--- The directory that a path lies in, by its text alone: "." for a bare name.
---@param path string
---@return string
function system.parent(path) end

--- The names in a directory, sorted, without "." and "..".
---@param path string
---@return string[]? names
---@return string? problem
function system.list(path) end

--- Makes a directory and its parents, unless they exist.
---@param path string
---@return true? done
---@return string? problem
function system.make_directory(path) end

--- Sets this process's working directory.
---@param path string
---@return true? done
---@return string? problem
function system.change_directory(path) end

--- Makes a symbolic link at `path`.
---@param target string
---@param path string
---@return true? done
---@return string? problem
function system.link(target, path) end

--- Makes a new, private directory under TMPDIR. Removing it is up to the caller.
---@return string? path
---@return string? problem
function system.temp_directory() end

--- Removes a file, or a directory and all in it. Links are not followed.
---@param path string
---@return true? done
---@return string? problem
function system.remove_tree(path) end

--- Replaces a file in one step: a reader sees the old content or the new, and a failure keeps the old.
--- A link, device or pipe is written through instead.
---@param path string
---@param content string
---@return true? done
---@return string? problem
function system.write_file(path, content) end

--- Whether a file, such as `io.stderr`, is a terminal.
---@param file file*
---@return boolean
function system.is_terminal(file) end

--- The columns of the terminal behind a file; 80 if there is none.
---@param file file*
---@return integer
function system.terminal_width(file) end

--- The number of cores that this process may use.
---@return integer
function system.cores() end

--- The id of this process.
---@return integer
function system.pid() end

--- Sets an environment variable for this process and its later children; nil removes it.
---@param name string
---@param value string?
---@return true? done
---@return string? problem
function system.setenv(name, value) end

--- Does nothing for a while, or until Ctrl-C.
---@param seconds number
function system.sleep(seconds) end

return system
