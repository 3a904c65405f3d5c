-- For wrk: cycles through so many clients (by X-Forwarded-For), hosts, paths, or invented keys
-- or cookies. With any other word it repeats one request.
local what, count
local turn = 0

function init(arguments)
    what, count = arguments[1], tonumber(arguments[2])
end

function request()
    local path = wrk.path
    turn = (turn + 1) % count
    if what == "clients" then
        wrk.headers["X-Forwarded-For"] = string.format(
            "10.%d.%d.%d", math.floor(turn / 65536), math.floor(turn / 256) % 256, turn % 256)
    elseif what == "hosts" then
        wrk.headers["Host"] = "site" .. turn .. ".example"
    elseif what == "keys" then
        wrk.headers["X-API-Key"] = string.format("mxh_%016x_%032x", turn, turn)
    elseif what == "cookies" then
        wrk.headers["Cookie"] = string.format("PHPSESSID=%026x", turn)
    elseif what == "paths" then
        path = path .. "/" .. turn
    end
    return wrk.format(nil, path)
end
