"""The MCP server.

definitions   what it offers
server        how it answers, and its stdio transport
app           its picture
http          its HTTP transport
surrogates    messages that the SDK's parser refuses
"""
