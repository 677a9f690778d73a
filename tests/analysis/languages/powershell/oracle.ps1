# Reads each text of a JSON array with PowerShell's own parser, and writes what it found. Nothing is run.
using namespace System.Management.Automation.Language
param($Texts, $Readings)

function Get-Word($element) {
    # A plain string's value, else the word as it is written.
    if ($element -is [StringConstantExpressionAst]) { $element.Value } else { $element.Extent.Text }
}

$rows = foreach ($text in [Text.Json.JsonSerializer]::Deserialize([IO.File]::ReadAllText($Texts), [string[]])) {
    $errors = $null
    $tree = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    $row = @{ errors = @($errors | ForEach-Object ErrorId); commands = @(); methods = @(); redirects = @() }
    foreach ($node in $tree.FindAll({ $true }, $true)) {
        if ($node -is [CommandAst]) {
            $row.commands += , @(foreach ($element in $node.CommandElements) { Get-Word $element })
        } elseif ($node -is [InvokeMemberExpressionAst] -and $node -isnot [BaseCtorInvokeMemberExpressionAst]) {
            $row.methods += $node.Extent.Text
        } elseif ($node -is [FileRedirectionAst]) {
            $row.redirects += Get-Word $node.Location
        }
    }
    $row
}
[IO.File]::WriteAllText($Readings, (ConvertTo-Json @($rows) -Depth 6 -Compress))
